// The store on libsql, for a local file or a server such as Turso.
import { reasonOf } from '../../src/errors.js';
import { invalidOption } from '../../src/input/options.js';
import type { KeyStore } from '../../src/store/key-store.js';
import { loadDriver } from './load-driver.js';
import type { Query } from './own-connection.js';
import { memoryStoreOf, storeBeside } from './sqlite-file.js';
import { serverStore } from './sqlite-server.js';

/** A client of @libsql/client. */
export interface LibsqlClient {
  readonly protocol: string;
  execute(statement: {
    sql: string;
    args: string[];
  }): Promise<{ rows: ArrayLike<unknown>[]; rowsAffected: number }>;
  sync(): Promise<unknown>;
  close(): void;
}

export function isLibsqlClient(given: unknown): given is LibsqlClient {
  const { protocol, execute } = (given ?? {}) as Partial<LibsqlClient>;
  return typeof protocol === 'string' && typeof execute === 'function';
}

/** On a server, the tables are in the database itself; for a local file, in `<file>.keyflake`. */
export async function libsqlStore(client: LibsqlClient): Promise<KeyStore> {
  if (!isLibsqlClient(client)) throw invalidOption('client', client, 'a client of @libsql/client');
  const query = queryOn(client);
  if (client.protocol !== 'file') return serverStore('libSQL', query);
  if (await isReplica(client)) {
    // With `offline`, which a client does not show, a write stays in the file. It is no grant until the server has it.
    return serverStore('libSQL', async (sql, args) => {
      const result = await query(sql, args);
      if (!sql.startsWith('SELECT')) await client.sync();
      return result;
    });
  }
  const file = (await query('PRAGMA database_list', [])).rows[0]?.[2];
  if (!file) return memoryStoreOf(client);
  const { createClient } = await loadDriver<{ createClient(config: object): LibsqlClient }>('@libsql/client');
  const main = {
    path: String(file),
    pragma: async (text: string) => (await query(`PRAGMA ${text}`, [])).rows[0]?.[0],
    // A transaction takes a connection of its own.
    isInTransaction: () => false,
  };
  return storeBeside(main, (path) => {
    const own = createClient({
      url: `file:${encodeURI(path).replace(/[?#]/g, encodeURIComponent)}`,
      concurrency: 1,
    });
    return { query: queryOn(own), close: () => own.close() };
  });
}

/** An embedded replica is a file too, but other machines write its database. */
function isReplica(client: LibsqlClient): Promise<boolean> {
  return client.sync().then(
    () => true,
    (error) => {
      if (/not ?supported/i.test(reasonOf(error))) return false;
      throw error;
    },
  );
}

function queryOn(client: LibsqlClient): Query {
  return async (sql, args) => {
    const { rows, rowsAffected } = await client.execute({ sql, args });
    return { rows: rows.map((row) => Array.from(row)), changed: rows.length || rowsAffected };
  };
}
