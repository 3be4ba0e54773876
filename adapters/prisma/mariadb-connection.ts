import { KeyflakeError } from '../../src/errors.js';
import { MYSQL_SESSION } from '../stores/dialects/mysql.js';
import { CLOSING_GRACE_MS, type MysqlAnswer, mysqlResult } from '../stores/mysql-connection.js';
import type { SqlConnection } from '../stores/own-connection.js';
import { fingerprint } from '../stores/place.js';
import { type DriverAdapter, driverOf } from './driver-adapter.js';
import { missingInternal } from './schema.js';

interface CoreConnection {
  opts?: Record<string, unknown>;
  socket?: { ref?(): void; unref?(): void; destroy(): void };
  connect(): Promise<unknown>;
  on(event: 'error', listener: () => void): void;
}

interface PromiseConnection {
  query(sql: string): Promise<unknown>;
  execute(query: object, parameters: string[]): Promise<MysqlAnswer>;
  release(): Promise<void>;
  end(): Promise<void>;
}

interface Pool {
  getConnection(): Promise<PromiseConnection>;
  on(event: 'release', listener: (connection: CoreConnection) => void): void;
}

const ROUTING = ['host', 'port', 'socketPath', 'stream', 'ssl', 'user', 'password', 'database'];
const PLAIN_RESULTS = {
  rowsAsArray: true,
  nestTables: false,
  namedPlaceholders: false,
  insertIdAsNumber: false,
  typeCast: undefined,
};

/** The adapter hides its settings and opens only whole pools, so they are copied from one connection. */
export async function mariadbConnector(adapter: DriverAdapter) {
  const connected = await Promise.allSettled([adapter.connect(), adapter.connect()]);
  const opened = connected.flatMap((each) => (each.status === 'fulfilled' ? each.value : []));
  try {
    const [pool, other] = new Set<Pool>(opened.map(driverOf));
    if (pool && other) return await connectorLike(pool);
    throw new KeyflakeError(
      'UNSUPPORTED',
      'This adapter wraps an existing pool, which transactions could drain while they wait for a key. Give keyflake its own: keyflake({ adapter: new PrismaMariaDb(url), … }).',
    );
  } finally {
    await Promise.all(opened.map((each) => each.dispose()));
  }
}

async function connectorLike(pool: Pool) {
  const released: CoreConnection[] = [];
  pool.on('release', (connection) => released.push(connection));
  const sample = await pool.getConnection();
  await sample.release();
  const [model] = released;
  const settings = model?.opts;
  if (!settings) throw missingInternal('connection settings in its MariaDB pool');
  const Core = model.constructor as new (settings: object) => CoreConnection;
  const Wrapper = sample.constructor as new (core: CoreConnection) => PromiseConnection;
  return {
    address: fingerprint(Core, ...ROUTING.map((name) => settings[name])),
    connect() {
      const core = new Core(settings);
      return connection(core, new Wrapper(core));
    },
  };
}

function connection(core: CoreConnection, wrapper: PromiseConnection): SqlConnection {
  // A connection that breaks while idle says so at its next query.
  core.on('error', () => {});
  const opened = core.connect().then(() => wrapper.query(MYSQL_SESSION));
  return {
    async query(sql, parameters) {
      await opened;
      return mysqlResult(await wrapper.execute({ sql, ...PLAIN_RESULTS }, parameters));
    },
    keepAlive: (on) => (on ? core.socket?.ref?.() : core.socket?.unref?.()),
    close() {
      const { socket } = core;
      setTimeout(() => socket?.destroy(), CLOSING_GRACE_MS).unref();
      return wrapper.end();
    },
  };
}
