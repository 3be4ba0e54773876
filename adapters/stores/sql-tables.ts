// The reads and writes of a SQL store.
import { setTimeout as sleep } from 'node:timers/promises';
import { parseIntegerId } from '../../src/input/integer-id.js';
import { STORE_NOTE } from '../../src/recovery/notes.js';
import type { CounterAdvance, LeaseRow, StoreRecovery } from '../../src/store/key-store.js';
import { type Dialect, UNFINISHED } from './dialects/dialect.js';
import type { SqlResult } from './own-connection.js';
import { type Table, tableDefinitions } from './schema.js';
import { type Probe, SqlIdentity } from './sql-identity.js';
import { type Parameter, RESTORE_POLL_MS, type Statements, textOf } from './statements.js';

export interface SqlCall {
  signal: AbortSignal;
  identity?: string;
}

const LEASE_COLUMNS = 'worker_id, reserved_until, token, owner, layout';

/** The statements on the lease and counter tables. */
export class SqlTables {
  private readonly leases: Table;
  private readonly counters: Table;
  private readonly integer: string;
  private readonly identity: SqlIdentity;

  constructor(
    private readonly dialect: Dialect,
    private readonly statements: Statements,
    schema: string | undefined,
  ) {
    ({ leases: this.leases, counters: this.counters } = tableDefinitions(dialect, schema));
    this.identity = new SqlIdentity(dialect, { leases: this.leases, counters: this.counters }, statements);
    this.integer = `CAST(? AS ${dialect.integerCast})`;
  }

  async readLeases(namespace: string, { signal }: SqlCall) {
    const sql = `SELECT ${LEASE_COLUMNS}, ${this.dialect.now} ${this.leasesWhere('namespace = ?')}`;
    const { rows } = await this.statements.run([this.leases], sql, [namespace], signal);
    return { leases: leasesIn(namespace, rows), now: Number(rows[0]?.[5]) };
  }

  async readLease(key: Parameters<StoreRecovery['readLease']>[0], { signal }: SqlCall) {
    const { namespace, counter } = key;
    for (;;) {
      const { rows } = await this.selectLease(key, signal);
      const [now, guard = '', details = '', last] = rows[0]?.slice(5).map(textOf) ?? [];
      const isWhole = !guard.includes(UNFINISHED);
      const identity = isWhole && this.identity.interpret(guard, details);
      const counters = counter === undefined ? undefined : new Map(last ? [[counter, BigInt(last)]] : []);
      if (identity) return { ...identity, lease: leasesIn(namespace, rows)[0], now: Number(now), counters };
      if (!isWhole) await sleep(RESTORE_POLL_MS);
    }
  }

  private async selectLease(
    key: Parameters<StoreRecovery['readLease']>[0],
    signal: AbortSignal,
  ): Promise<SqlResult> {
    const { dialect, leases, counters, identity, statements } = this;
    const { namespace, workerId, counter } = key;
    const isStoreNote = namespace === STORE_NOTE.namespace && workerId === STORE_NOTE.workerId;
    const last = `COALESCE((SELECT CAST(last_ticket AS ${dialect.textCast}) FROM ${counters.quoted} WHERE name = ?), '')`;
    const sql = ({ guard, details }: Probe) =>
      `SELECT ${LEASE_COLUMNS}, ${dialect.now}, ${guard}, ${isStoreNote ? details : "''"}, ${counter === undefined ? "''" : last}
        ${this.leasesWhere(`namespace = ? AND worker_id = ${this.integer}`)} ${dialect.onPrimary}`;
    const values = counter === undefined ? [namespace, workerId] : [counter, namespace, workerId];
    const tables: [Table, ...Table[]] = counter === undefined ? [leases] : [counters, leases];
    const first =
      isStoreNote &&
      (await identity.tryAllFacts(signal, (all) => statements.tryRun(leases, sql(all), values, signal)));
    return first || identity.withProbe(signal, (probe) => statements.run(tables, sql(probe), values, signal));
  }

  async insertLease(row: LeaseRow, call: SqlCall): Promise<boolean> {
    const { integer } = this;
    const values = [row.namespace, row.workerId, row.reservedUntil, row.token, row.owner, row.layout];
    const sql = this.insert(this.leases, `namespace, ${LEASE_COLUMNS}`, `?, ${integer}, ${integer}, ?, ?, ?`);
    return (await this.write(this.leases, sql, values, call))?.changed === 1;
  }

  async updateLease(row: LeaseRow, expected: Pick<LeaseRow, 'reservedUntil' | 'token'>, call: SqlCall) {
    const { integer } = this;
    const sql = (guard: string) =>
      `UPDATE ${this.leases.quoted} SET reserved_until = ${integer}, token = ?, owner = ?
       WHERE namespace = ? AND worker_id = ${integer} AND reserved_until = ${integer} AND token = ? AND ${guard}`;
    const match = [row.namespace, row.workerId, expected.reservedUntil, expected.token];
    const values = [row.reservedUntil, row.token, row.owner, ...match];
    return (await this.write(this.leases, sql, values, call))?.changed === 1;
  }

  async readCounters(name: string | undefined, { signal }: SqlCall): Promise<Map<string, bigint>> {
    const { textCast, onPrimary } = this.dialect;
    const sql = `SELECT name, CAST(last_ticket AS ${textCast}) FROM ${this.counters.quoted}
      ${name === undefined ? 'ORDER BY name' : 'WHERE name = ?'} ${onPrimary}`;
    const { rows } = await this.statements.run(
      [this.counters],
      sql,
      name === undefined ? [] : [name],
      signal,
    );
    return new Map(rows.map(([counter, last]) => [textOf(counter), BigInt(textOf(last))]));
  }

  async advanceCounter({ name, count, floor, max }: CounterAdvance, call: SqlCall) {
    const { integer, counters, dialect } = this;
    const base = `${dialect.greatest}(last_ticket, ${integer})`;
    const sql = (guard: string) =>
      dialect.advance(
        counters.quoted,
        `${base} + ${integer}`,
        `name = ? AND ${base} <= ${integer} AND ${guard}`,
      );
    const advance = async () => {
      const result = await this.write(counters, sql, [floor, count, name, floor, max - BigInt(count)], call);
      return result?.changed === 1 ? parseIntegerId(result.rows[0]?.[0] ?? result.insertId) : undefined;
    };
    const last = await advance();
    if (last !== undefined) return last;
    await this.write(counters, this.insert(counters, 'name, last_ticket', '?, 0'), [name], call);
    return advance();
  }

  /** Behind a pooler two statements may reach two servers, so the identity is compared in the write itself. */
  private async write(
    table: Table,
    sql: (guard: string) => string,
    values: Parameter[],
    { signal, identity }: SqlCall,
  ): Promise<SqlResult | undefined> {
    const settings = this.dialect.writeSettings ?? '1 = 1';
    if (identity === undefined) return this.statements.run([table], sql(settings), values, signal);
    const expected = this.identity.guardOf(identity);
    const run = (text: string, parameters: Parameter[]) =>
      this.statements.run([table, this.leases], text, parameters, signal);
    return this.identity.withProbe(signal, async ({ guard, fitsInWrites }) => {
      if (fitsInWrites) return run(sql(`${settings} AND ${guard} = ?`), [...values, expected]);
      const isSame = async () => (await run(`SELECT ${guard}`, [])).rows[0]?.[0] === expected;
      const result = (await isSame()) && (await run(sql(settings), values));
      return result && (await isSame()) ? result : undefined;
    });
  }

  private insert(table: Table, columns: string, values: string) {
    const { fromNothing, skipDuplicate } = this.dialect;
    return (guard: string) =>
      `INSERT INTO ${table.quoted} (${columns}) SELECT ${values} ${fromNothing} WHERE ${guard} ${skipDuplicate}`;
  }

  /** Gives one row even where none matches, to carry the clock. */
  private leasesWhere(condition: string): string {
    return `FROM (SELECT 1 AS one) AS always LEFT JOIN ${this.leases.quoted} ON ${condition}`;
  }
}

function leasesIn(namespace: string, rows: unknown[][]): LeaseRow[] {
  return rows
    .filter(([workerId]) => workerId !== null)
    .map(([workerId, reservedUntil, token, owner, layout]) => ({
      namespace,
      workerId: Number(workerId),
      reservedUntil: Number(reservedUntil),
      token: textOf(token),
      owner: textOf(owner),
      layout: textOf(layout),
    }));
}
