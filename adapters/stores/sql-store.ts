import { setTimeout as sleep } from 'node:timers/promises';
import { KeyflakeError, reasonOf } from '../../src/errors.js';
import { parseIntegerId } from '../../src/input/integer-id.js';
import type { KeyStore } from '../../src/store/key-store.js';
import { OwnConnection, type Query, type SqlConnection, type SqlResult } from './own-connection.js';
import { type SqlDialect, tableDefinitions } from './schema.js';

export type SqlFailure = 'missing-table' | 'denied' | 'duplicate' | 'contention';

/** What differs between SQL databases. Statements are written with `?` for parameters. */
export interface SqlFlavour {
  dialect: SqlDialect;
  /** An expression for Unix milliseconds. */
  now: string;
  /** A parameter cast to a 64-bit integer. */
  integer: string;
  greatest: string;
  /** Ends an INSERT so that a duplicate changes nothing; without it, duplicates are errors. */
  skipDuplicate: string;
  /** The UPDATE that sets `last_ticket` to `value` and reports the result. */
  advance(table: string, value: string, where: string): string;
  classify(error: unknown): SqlFailure | undefined;
}

interface Table {
  name: string;
  ddl: string;
}

const MAX_RETRIES = 1000;
const NOTHING: SqlResult = { rows: [], changed: 0 };

export function sqlStore(
  name: string,
  flavour: SqlFlavour,
  connect: () => SqlConnection,
  schema?: string,
): KeyStore {
  const { leases, counters } = tableDefinitions(flavour.dialect, schema);
  const { integer } = flavour;
  const connection = new OwnConnection(connect);

  /** Makes the table when it is missing, and waits out other processes that do the same or hold a lock. */
  async function execute(query: Query, table: Table, sql: string, parameters: string[]): Promise<SqlResult> {
    let missing = false;
    for (let attempt = 0; ; attempt++) {
      try {
        if (missing) await query(table.ddl);
        missing = false;
        return await query(sql, parameters);
      } catch (error) {
        const failure = flavour.classify(error);
        if (failure === 'duplicate') return NOTHING;
        if (failure === 'denied') throw denied(name, missing ? 'create' : 'use', table, error);
        if (failure === undefined || attempt === MAX_RETRIES) throw error;
        missing = failure === 'missing-table';
        if (!missing) await sleep(Math.random() * Math.min(2 ** attempt, 20));
      }
    }
  }

  const run = (table: Table, sql: string, ...parameters: (string | number | bigint)[]) =>
    connection.run((query) => execute(query, table, sql, parameters.map(String)));

  return {
    name,

    async readLeases(namespace) {
      const { rows } = await run(
        leases,
        `SELECT ${flavour.now}, worker_id, reserved_until, token, owner, layout
         FROM (SELECT 1 AS one) AS always LEFT JOIN ${leases.name} ON namespace = ?`,
        namespace,
      );
      return {
        now: Number(rows[0]?.[0]),
        leases: rows
          .filter((row) => row[1] !== null)
          .map(([, workerId, reservedUntil, token, owner, layout]) => ({
            namespace,
            workerId: Number(workerId),
            reservedUntil: Number(reservedUntil),
            token: String(token),
            owner: String(owner),
            layout: String(layout),
          })),
      };
    },

    async insertLease(row) {
      const sql = `INSERT INTO ${leases.name} (namespace, worker_id, reserved_until, token, owner, layout)
        VALUES (?, ${integer}, ${integer}, ?, ?, ?) ${flavour.skipDuplicate}`;
      const values = [row.namespace, row.workerId, row.reservedUntil, row.token, row.owner, row.layout];
      return (await run(leases, sql, ...values)).changed === 1;
    },

    async updateLease(row, expected) {
      const sql = `UPDATE ${leases.name} SET reserved_until = ${integer}, token = ?, owner = ?
        WHERE namespace = ? AND worker_id = ${integer} AND reserved_until = ${integer} AND token = ?`;
      const match = [row.namespace, row.workerId, expected.reservedUntil, expected.token];
      return (await run(leases, sql, row.reservedUntil, row.token, row.owner, ...match)).changed === 1;
    },

    async advanceCounter({ name: counter, count, floor, max }) {
      const base = `${flavour.greatest}(last_ticket, ${integer})`;
      const sql = flavour.advance(
        counters.name,
        `${base} + ${integer}`,
        `name = ? AND ${base} <= ${integer}`,
      );
      const advance = async () => {
        const { rows, changed, insertId } = await run(
          counters,
          sql,
          floor,
          count,
          counter,
          floor,
          max - BigInt(count),
        );
        return changed === 1 ? parseIntegerId(rows[0]?.[0] ?? insertId) : undefined;
      };
      const last = await advance();
      if (last !== undefined) return last;
      await run(
        counters,
        `INSERT INTO ${counters.name} (name, last_ticket) VALUES (?, 0) ${flavour.skipDuplicate}`,
        counter,
      );
      return advance();
    },

    async close() {
      connection.close();
    },
  };
}

/** For databases whose UPDATE has RETURNING. */
export function advanceReturning(table: string, value: string, where: string): string {
  return `UPDATE ${table} SET last_ticket = ${value} WHERE ${where} RETURNING CAST(last_ticket AS TEXT)`;
}

function denied(store: string, action: string, table: Table, cause: unknown): KeyflakeError {
  return new KeyflakeError(
    'STORE_DENIED',
    `${store} does not let this account ${action} ${table.name}: ${reasonOf(cause)}. Have an administrator run the output of "keyflake schema", and grant SELECT, INSERT and UPDATE on its tables.`,
    { cause },
  );
}
