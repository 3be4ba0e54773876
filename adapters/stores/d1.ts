// The store on Cloudflare D1.
import { invalidOption } from '../../src/input/options.js';
import type { KeyStore } from '../../src/store/key-store.js';
import { outliveRequest } from './outlive-request.js';
import { serverStore } from './sqlite-server.js';

/** A binding to a Cloudflare D1 database. */
export interface D1Binding {
  prepare(sql: string): {
    bind(...values: string[]): { all(): Promise<{ results: object[]; meta: { changes?: number } }> };
  };
  batch: unknown;
}

export function isD1Binding(given: unknown): given is D1Binding {
  const { prepare, batch } = (given ?? {}) as Partial<D1Binding>;
  return typeof prepare === 'function' && typeof batch === 'function';
}

/** The tables are in the database itself. Give it the binding and not a session, whose reads may go to a replica. */
export function d1Store(database: D1Binding): KeyStore {
  if (!isD1Binding(database)) throw invalidOption('database', database, 'a D1 binding, such as env.DB');
  async function query(sql: string, values: string[]) {
    const answer = database
      .prepare(sql)
      .bind(...values)
      .all();
    outliveRequest(answer);
    const { results, meta } = await answer;
    return { rows: results.map(Object.values), changed: results.length || (meta.changes ?? 0) };
  }
  return serverStore('D1', query, database);
}
