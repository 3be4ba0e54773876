// What happens round each of a store's statements.
import { setTimeout as sleep } from 'node:timers/promises';
import { KeyflakeError, reasonOf } from '../../src/errors.js';
import type { ConnectionHandle } from './connection-handle.js';
import type { Dialect, SqlFailure } from './dialects/dialect.js';
import type { SqlResult } from './own-connection.js';
import { COUNTERS, LEASES, type Table } from './schema.js';

export type Parameter = string | number | bigint;
export type Outcome = SqlResult | { failure: SqlFailure; cause: unknown };

const MAX_RETRIES = 1000;
const NOTHING: SqlResult = { rows: [], changed: 0 };
/** A table that was there and has gone is given this long to come back: a restore drops it first. */
const RESTORE_GRACE_MS = 1000;
export const RESTORE_POLL_MS = 100;

/** Runs a store's statements: waits out locks and restores, makes missing tables, and explains refusals. */
export class Statements {
  /** Makes the tables that a statement lacks. */
  makeTables = async (_tables: Table[], _signal: AbortSignal) => {};
  private readonly tablesSeen = new Set<Table>();

  constructor(
    private readonly storeName: string,
    private readonly dialect: Dialect,
    private readonly connection: ConnectionHandle,
  ) {}

  /** `tables` are those that the statement needs, its own first. */
  async run(
    tables: [Table, ...Table[]],
    sql: string,
    parameters: Parameter[],
    signal: AbortSignal,
  ): Promise<SqlResult> {
    const [table] = tables;
    for (let polls = 0; ; polls++) {
      const outcome = await this.attempt(sql, parameters, signal);
      if (!('failure' in outcome)) {
        this.tablesSeen.add(table);
        return outcome;
      }
      if (outcome.failure === 'duplicate') return NOTHING;
      if (outcome.failure !== 'missing-table' || polls === MAX_RETRIES)
        throw this.explain(outcome, 'use', table);
      const mayComeBack = this.tablesSeen.has(table) && polls * RESTORE_POLL_MS < RESTORE_GRACE_MS;
      if (mayComeBack || (await this.holds(this.dialect.isRestoring, signal))) await sleep(RESTORE_POLL_MS);
      else await this.makeTables([...new Set(tables)], signal);
    }
  }

  /** As `run`, but undefined after any refusal, and it makes no table. */
  async tryRun(
    table: Table,
    sql: string,
    parameters: Parameter[],
    signal: AbortSignal,
  ): Promise<SqlResult | undefined> {
    const outcome = await this.attempt(sql, parameters, signal);
    if ('failure' in outcome) return undefined;
    this.tablesSeen.add(table);
    return outcome;
  }

  /** The rows, as text, of a query that needs no table of ours. */
  async select(sql: string, signal: AbortSignal): Promise<string[][]> {
    const outcome = await this.attempt(sql, [], signal);
    if ('failure' in outcome) throw outcome.cause;
    return outcome.rows.map((row) => row.map(textOf));
  }

  /** Each try takes its own turn on the connection, so that one locked row holds up no other call. */
  async attempt(sql: string, parameters: Parameter[], signal: AbortSignal): Promise<Outcome> {
    for (let retries = 0; ; retries++) {
      const outcome = await this.connection
        .run(
          (query) =>
            query(this.dialect.withPlaceholders(sql), parameters.map(String)).catch((cause): Outcome => {
              const failure = this.dialect.classify(cause);
              // A server that has become a replica is asked again on a new connection, which may reach the primary.
              if (failure === undefined || failure === 'read-only') throw cause;
              return { failure, cause };
            }),
          signal,
        )
        .catch((cause) => {
          throw this.dialect.classify(cause) === 'read-only' ? readOnly(this.storeName, cause) : cause;
        });
      if (!('failure' in outcome) || outcome.failure !== 'contention' || retries === MAX_RETRIES)
        return outcome;
      await sleep(Math.random() * Math.min(2 ** retries, 20));
    }
  }

  /** False also where the dialect or the server has no such condition. */
  async holds(condition: string | undefined, signal: AbortSignal): Promise<boolean> {
    if (!condition) return false;
    const outcome = await this.attempt(`SELECT CASE WHEN ${condition} THEN 1 ELSE 0 END`, [], signal);
    return 'rows' in outcome && Number(outcome.rows[0]?.[0]) === 1;
  }

  async create(table: Table, signal: AbortSignal): Promise<void> {
    const outcome = await this.attempt(table.ddl, [], signal);
    if ('failure' in outcome) throw this.explain(outcome, 'create', table);
  }

  private explain({ failure, cause }: Exclude<Outcome, SqlResult>, action: string, table: Table): unknown {
    if (failure !== 'denied') return cause;
    const cure =
      action === 'create'
        ? `Have an administrator run the output of "keyflake schema ${this.dialect.name}", and grant SELECT, INSERT and UPDATE on its tables`
        : `Have an administrator run: ${grantOn(table)}`;
    return new KeyflakeError(
      'STORE_DENIED',
      `${this.storeName} does not let this account ${action} ${table.quoted}: ${reasonOf(cause)}. ${cure}.`,
      { cause },
    );
  }
}

/** Both tables, so that the account is not refused a second time. */
function grantOn({ bare, quoted }: Table): string {
  const grants = [LEASES, COUNTERS].map(
    (name) => `GRANT SELECT, INSERT, UPDATE ON ${quoted.replace(bare, name)} TO <account>`,
  );
  const [schema] = /^.*(?=\..keyflake_)/.exec(quoted) ?? [];
  return [...(schema ? [`GRANT USAGE ON SCHEMA ${schema} TO <account>`] : []), ...grants].join('; ');
}

/** MySQL keeps names as bytes. */
export function textOf(value: unknown): string {
  return value instanceof Uint8Array ? new TextDecoder().decode(value) : String(value);
}

function readOnly(store: string, cause: unknown): KeyflakeError {
  return new KeyflakeError(
    'STORE_UNAVAILABLE',
    `${store} is read-only: ${reasonOf(cause)}. Use the primary for keyflake's store; after a failover, keys flow again once the address leads to it.`,
    { cause },
  );
}
