// A store's own connection through mysql2, made with a pool's settings.
import { promisify } from 'node:util';
import { invalidOption } from '../../src/input/options.js';
import { MYSQL_SESSION, withMysqlValues } from './dialects/mysql.js';
import { fingerprint } from './facts.js';
import type { SqlConnection, SqlResult } from './own-connection.js';

/** A mysql2 pool, of the promise or the callback kind. */
export interface MysqlPool {
  getConnection: unknown;
  execute: unknown;
}

type Callback<T> = (error: Error | null, result: T) => void;
export type MysqlAnswer = unknown[][] | { affectedRows: number; insertId: unknown };

interface CoreConnection {
  stream: { ref?(): void; unref?(): void; destroy(): void };
  on(event: 'error', listener: () => void): void;
  query(sql: string, callback: Callback<MysqlAnswer>): void;
}

interface CorePool {
  config: { connectionConfig: Record<string, unknown> };
  getConnection(callback: Callback<CoreConnection>): void;
  end(callback: () => void): void;
}

/** Whatever the user's pool does to queries and results is undone on our copy. */
const PLAIN_RESULTS = {
  rowsAsArray: true,
  nestTables: undefined,
  typeCast: true,
  queryFormat: undefined,
  namedPlaceholders: false,
  supportBigNumbers: true,
  bigNumberStrings: true,
};

/** The settings that decide where a connection leads. */
const ROUTING = [
  'host',
  'port',
  'socketPath',
  'localAddress',
  'stream',
  'ssl',
  'user',
  'password',
  'authPlugins',
  'database',
  'connectAttributes',
];

/** A polite close queues behind a hung query, so after this long the socket is dropped. */
export const CLOSING_GRACE_MS = 1000;

export function mysqlResult(answer: MysqlAnswer): SqlResult {
  if (Array.isArray(answer)) return { rows: answer, changed: 0 };
  return { rows: [], changed: answer.affectedRows, insertId: answer.insertId };
}

/** Opens connections with the pool's settings but outside it, so that a drained pool holds up nothing. */
export function mysqlConnector(pool: MysqlPool): { name: string; address: string; connect(): SqlConnection } {
  const core = ((pool as { pool?: unknown } | undefined)?.pool ?? pool) as CorePool | undefined;
  if (!core?.config?.connectionConfig || typeof pool.execute !== 'function') {
    throw invalidOption('pool', pool, 'a pool from createPool() of mysql2');
  }
  const settings = core.config.connectionConfig;
  return {
    name: `MySQL at ${settings.socketPath ?? `${settings.host}:${settings.port}`}`,
    address: fingerprint(core.constructor, ...ROUTING.map((name) => settings[name])),
    connect: () => connectLike(core),
  };
}

function connectLike(template: CorePool): SqlConnection {
  const settings = template.config.connectionConfig;
  const copy = Object.create(Object.getPrototypeOf(settings), Object.getOwnPropertyDescriptors(settings));
  const connectionConfig = Object.assign(copy, PLAIN_RESULTS, { charsetNumber: 45 });
  const Pool = template.constructor as new (options: object) => CorePool;
  const pool = new Pool({ config: { connectionConfig, connectionLimit: 1, maxIdle: 1 } });

  let stream: CoreConnection['stream'] | undefined;
  const opened = (async () => {
    const connection = await promisify(pool.getConnection).call(pool);
    stream = connection.stream;
    // A connection that breaks while idle says so at its next query.
    connection.on('error', () => {});
    const query = promisify(connection.query).bind(connection);
    await query(MYSQL_SESSION);
    return query;
  })();

  return {
    query: async (sql, parameters) => mysqlResult(await (await opened)(withMysqlValues(sql, parameters))),
    keepAlive: (on) => (on ? stream?.ref?.() : stream?.unref?.()),
    close() {
      pool.end(() => {});
      setTimeout(() => stream?.destroy(), CLOSING_GRACE_MS).unref();
    },
  };
}
