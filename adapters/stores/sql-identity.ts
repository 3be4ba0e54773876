import { detailsOf } from '../../src/errors.js';
import { STORE_NOTE } from '../../src/recovery/notes.js';
import type { StoreIdentity } from '../../src/store/key-store.js';
import { warn } from '../../src/warn.js';
import type { Dialect, Facts, StoreTables } from './dialects/dialect.js';
import type { Statements } from './statements.js';

/** Expressions that this account may run on this server. Each gives `name=value&` for each of its facts. */
export interface Probe {
  guard: string;
  details: string;
  /** False where the guard must be read before a write, since a replica would work it out differently. */
  fitsInWrites: boolean;
}

/** Finds out, and keeps up with, what a database lets this account know of it. */
export class SqlIdentity {
  private probe?: Probe;
  private latest?: { identity: string; guard: string };

  constructor(
    private readonly dialect: Dialect,
    private readonly tables: StoreTables,
    private readonly statements: Statements,
  ) {}

  /** A fact that could be read may come to be refused, so a refusal earns a second try. */
  async withProbe<T>(signal: AbortSignal, work: (probe: Probe) => Promise<T>): Promise<T> {
    const isFresh = !this.probe;
    this.probe ??= await this.probeServer(signal);
    try {
      return await work(this.probe);
    } catch (error) {
      const isRefusal =
        detailsOf(error).code === 'STORE_DENIED' || this.dialect.classify(error) === 'unsupported';
      if (isFresh || !isRefusal) throw error;
      this.probe = undefined;
      return this.withProbe(signal, work);
    }
  }

  /** Undefined if something has changed, and the server is to be probed again: it may now tell more. */
  interpret(guard: string, details: string): StoreIdentity | undefined {
    if (this.latest && this.latest.guard !== guard) {
      this.latest = this.probe = undefined;
      return undefined;
    }
    const facts = Object.fromEntries(new URLSearchParams(guard + details));
    const { parts, caveat, ...meaning } = this.dialect.identity.interpret(facts);
    if (caveat) warn(caveat);
    const identity = Object.entries(parts)
      .flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}&`))
      .join('');
    this.latest = { identity, guard };
    return { ...meaning, identity, guard };
  }

  /** A caller may give a write the identity, where it has not kept the guard. */
  guardOf(given: string): string {
    return given === this.latest?.identity ? this.latest.guard : given;
  }

  private async probeServer(signal: AbortSignal): Promise<Probe> {
    const { dialect, tables, statements } = this;
    const fitsInWrites = !(await statements.holds(dialect.replaysStatements, signal));
    const facts = await this.readable(dialect.identity.facts(tables), signal);
    // So a write is also refused once any process has recorded a loss. MySQL needs the derived table.
    const noteTime = `(SELECT written FROM (SELECT reserved_until AS written FROM ${tables.leases.quoted}
      WHERE namespace = '${STORE_NOTE.namespace}' AND worker_id = ${STORE_NOTE.workerId} LIMIT 1) AS note)`;
    return {
      guard: this.joined(fitsInWrites ? [...facts, this.textOf('note', noteTime)] : facts),
      details: this.joined(await this.readable(dialect.identity.details?.(tables) ?? {}, signal)),
      fitsInWrites,
    };
  }

  /** Managed services refuse some functions, so only the facts that answer are kept. */
  private async readable(facts: Facts, signal: AbortSignal): Promise<string[]> {
    const usable: string[] = [];
    for (const [name, value] of Object.entries(facts)) {
      const text = this.textOf(name, value);
      const outcome = await this.statements.attempt(`SELECT ${text}`, [], signal);
      if ('failure' in outcome && outcome.failure === 'contention') throw outcome.cause;
      if ('rows' in outcome) usable.push(text);
    }
    return usable;
  }

  private textOf(name: string, value: string): string {
    const { concat, textCast } = this.dialect;
    return `COALESCE(${concat([`'${name}='`, `CAST(${value} AS ${textCast})`, "'&'"])}, '')`;
  }

  private joined(texts: string[]): string {
    return this.dialect.concat(["''", ...texts]);
  }
}
