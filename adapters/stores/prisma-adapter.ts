// The store on any of Prisma's driver adapters that reaches a server.
import { checkOptions } from '../../src/input/known-options.js';
import { invalidOption } from '../../src/input/options.js';
import type { KeyStore } from '../../src/store/key-store.js';
import type { SqlDialect } from './dialects/dialect.js';
import { fingerprint } from './facts.js';
import type { SqlResult } from './own-connection.js';
import type { SchemaChoice } from './postgres-schema.js';
import { driverStore } from './sql-store.js';

/** What a Prisma client is given as `adapter`. */
export interface PrismaDriverAdapter {
  readonly provider: string;
  connect(): Promise<object>;
}

interface Connected {
  queryRaw(query: object): Promise<{ rows: unknown[][]; lastInsertId?: string }>;
  executeRaw(query: object): Promise<number>;
  dispose(): Promise<void>;
}

const TEXT = { scalarType: 'string', arity: 'scalar' };

/** For adapters that reach a server, and open new connections at each `connect()`. */
export function prismaAdapterStore(adapter: PrismaDriverAdapter, options: SchemaChoice = {}): KeyStore {
  if (typeof adapter?.connect !== 'function')
    throw invalidOption('adapter', adapter, 'a driver adapter of Prisma 6.16 or later');
  const { schema, home } = checkOptions(options, 'prismaAdapterStore()', ['schema', 'home']);
  async function connect() {
    const connected = (await adapter.connect()) as Connected;
    return {
      query: (sql: string, args: string[]) => run(connected, sql, args).catch(asDriverError),
      close: () => connected.dispose(),
    };
  }
  return driverStore(
    { dialect: adapter.provider as SqlDialect, connect, schema },
    { address: fingerprint(connect), home },
  );
}

/** An adapter reports either rows or a count. */
async function run(connected: Connected, sql: string, args: string[]): Promise<SqlResult> {
  const query = { sql, args, argTypes: args.map(() => TEXT) };
  if (!/^SELECT|^SHOW| RETURNING |LAST_INSERT_ID/.test(sql))
    return { rows: [], changed: await connected.executeRaw(query) };
  const { rows, lastInsertId: insertId } = await connected.queryRaw(query);
  // Prisma 6 gives bytes as an array.
  const values = rows.map((row) =>
    row.map((value) => (Array.isArray(value) ? Uint8Array.from(value) : value)),
  );
  return { rows: values, insertId, changed: rows.length || Number(Number(insertId) > 0) };
}

/** The dialects know errors by the database's own codes. */
function asDriverError(error: { cause?: { originalCode?: string; originalMessage?: string } }): never {
  const { originalCode: code, originalMessage: message } = error?.cause ?? {};
  throw message ? Object.assign(new Error(message, { cause: error }), { code, errno: code }) : error;
}
