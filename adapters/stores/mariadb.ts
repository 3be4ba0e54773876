// The store on the `mariadb` driver.
import { KeyflakeError } from '../../src/errors.js';
import { invalidOption } from '../../src/input/options.js';
import type { KeyStore } from '../../src/store/key-store.js';
import { MYSQL_SESSION, withMysqlValues } from './dialects/mysql.js';
import { fingerprint } from './facts.js';
import { CLOSING_GRACE_MS, type MysqlAnswer, mysqlResult } from './mysql-connection.js';
import type { SqlConnection } from './own-connection.js';
import { driverStore } from './sql-store.js';

/** A pool of the mariadb package, of the promise kind. */
export interface MariadbPool {
  getConnection: unknown;
  totalConnections: unknown;
}

interface CoreConnection {
  opts?: Record<string, unknown>;
  socket?: { ref?(): void; unref?(): void; destroy(): void };
  connect(): Promise<unknown>;
  on(event: 'error', listener: () => void): void;
}

interface PromiseConnection {
  query(sql: string | object): Promise<MysqlAnswer>;
  release(): Promise<void>;
  end(): Promise<void>;
}

interface Pool {
  getConnection(): Promise<PromiseConnection>;
  once(event: 'release', listener: (connection: CoreConnection) => void): void;
}

const ROUTING = ['host', 'port', 'socketPath', 'stream', 'ssl', 'user', 'password', 'database'];
const PLAIN_RESULTS = {
  rowsAsArray: true,
  metaAsArray: false,
  nestTables: false,
  namedPlaceholders: false,
  insertIdAsNumber: false,
  typeCast: undefined,
};

/** The pool hides its settings, so one of its connections is borrowed to copy them. It may be ended afterwards. */
export async function mariadbStore(given: MariadbPool): Promise<KeyStore> {
  if (typeof given?.totalConnections !== 'function')
    throw invalidOption('pool', given, 'a pool from createPool() of mariadb');
  const pool = given as unknown as Pool;
  const released: CoreConnection[] = [];
  pool.once('release', (connection) => released.push(connection));
  const sample = await pool.getConnection();
  await sample.release();
  const [model] = released;
  const settings = model?.opts;
  if (!settings) {
    throw new KeyflakeError(
      'UNSUPPORTED',
      'This version of mariadb does not show its settings. Use mariadb 3, or mysqlStore() with mysql2.',
    );
  }
  const Core = model.constructor as new (settings: object) => CoreConnection;
  const Wrapper = sample.constructor as new (core: CoreConnection) => PromiseConnection;
  const connect = () => {
    const core = new Core(settings);
    return connection(core, new Wrapper(core));
  };
  const address = fingerprint(Core, ...ROUTING.map((name) => settings[name]));
  return driverStore({ dialect: 'mysql', connect }, { address });
}

function connection(core: CoreConnection, wrapper: PromiseConnection): SqlConnection {
  // A connection that breaks while idle says so at its next query.
  core.on('error', () => {});
  const opened = core.connect().then(() => wrapper.query(MYSQL_SESSION));
  return {
    async query(sql, parameters) {
      await opened;
      return mysqlResult(await wrapper.query({ sql: withMysqlValues(sql, parameters), ...PLAIN_RESULTS }));
    },
    keepAlive: (on) => (on ? core.socket?.ref?.() : core.socket?.unref?.()),
    close() {
      const { socket } = core;
      setTimeout(() => socket?.destroy(), CLOSING_GRACE_MS).unref();
      return wrapper.end();
    },
  };
}
