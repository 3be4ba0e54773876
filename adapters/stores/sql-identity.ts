// Reads a SQL database's identity, which changes when it has lost writes.
import { detailsOf } from '../../src/errors.js';
import { STORE_NOTE } from '../../src/recovery/notes.js';
import type { StoreIdentity } from '../../src/store/key-store.js';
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

  /** Most accounts may read every fact, so the first read asks for all. Undefined if it was refused, or is not the first. */
  async tryAllFacts<T>(
    signal: AbortSignal,
    work: (probe: Probe) => Promise<T | undefined>,
  ): Promise<T | undefined> {
    if (this.probe) return undefined;
    const probe = await this.probeServer(signal, async (texts) => texts);
    const result = await work(probe);
    if (result !== undefined) this.probe = probe;
    return result;
  }

  /** A fact that could be read may come to be refused, so a refusal earns a second try. */
  async withProbe<T>(signal: AbortSignal, work: (probe: Probe) => Promise<T>): Promise<T> {
    const isFresh = !this.probe;
    this.probe ??= await this.probeServer(signal, (texts) => this.readable(texts, signal));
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
    const { parts, ...meaning } = this.dialect.identity.interpret(facts);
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

  /** `choose` keeps those of some expressions that are to be used. */
  private async probeServer(
    signal: AbortSignal,
    choose: (texts: string[]) => Promise<string[]>,
  ): Promise<Probe> {
    const { tables } = this;
    const rules = this.dialect.identity;
    const settings = Object.fromEntries(
      rules.survey ? await this.statements.select(rules.survey, signal) : [],
    ) as Facts;
    const textsOf = (facts: Facts = {}) =>
      Object.entries(facts).map(([name, value]) => this.textOf(name, value));
    const fitsInWrites = !rules.replaysStatements?.(settings);
    const facts = await choose(textsOf(rules.facts(tables, settings)));
    // So a write is also refused once any process has recorded a loss. MySQL needs the derived table.
    const noteTime = `(SELECT written FROM (SELECT reserved_until AS written FROM ${tables.leases.quoted}
      WHERE namespace = '${STORE_NOTE.namespace}' AND worker_id = ${STORE_NOTE.workerId} LIMIT 1) AS note)`;
    return {
      guard: this.joined(fitsInWrites ? [...facts, this.textOf('note', noteTime)] : facts),
      details: this.joined(await choose(textsOf(rules.details?.(tables, settings)))),
      fitsInWrites,
    };
  }

  /** Managed services refuse some functions, so only the facts that answer are kept. */
  private async readable(texts: string[], signal: AbortSignal): Promise<string[]> {
    const outcome = await this.statements.attempt(`SELECT ${this.joined(texts)}`, [], signal);
    if ('rows' in outcome) return texts;
    if (outcome.failure === 'contention') throw outcome.cause;
    if (texts.length <= 1) return [];
    const usable: string[] = [];
    for (const text of texts) usable.push(...(await this.readable([text], signal)));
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
