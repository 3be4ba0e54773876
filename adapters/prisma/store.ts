import { KeyflakeError } from '../../src/errors.js';
import type { KeyStore } from '../../src/store/key-store.js';
import { MYSQL } from '../stores/mysql.js';
import { MYSQL_SESSION, type MysqlAnswer, mysqlResult } from '../stores/mysql-connection.js';
import type { SqlConnection } from '../stores/own-connection.js';
import { type PostgresPool, postgresStore } from '../stores/postgres.js';
import { sqlStore } from '../stores/sql-store.js';
import { sqliteStore } from '../stores/sqlite.js';

/** The driver adapter that the client was given. */
export interface DriverAdapter {
  readonly adapterName: string;
  connect(): Promise<{ dispose(): Promise<void> }>;
}

interface MariadbConnection {
  query(sql: string): Promise<unknown>;
  execute(query: object, parameters: string[]): Promise<MysqlAnswer>;
  release(): Promise<void>;
}

const MARIADB_IDLE_MS = 250;
const PLAIN_RESULTS = {
  rowsAsArray: true,
  nestTables: false,
  namedPlaceholders: false,
  insertIdAsNumber: false,
  typeCast: undefined,
};

const STORES: Record<string, (adapter: DriverAdapter) => Promise<KeyStore>> = {
  async '@prisma/adapter-better-sqlite3'(adapter) {
    const connected = await adapter.connect();
    const store = sqliteStore(Object(connected).client);
    await connected.dispose();
    return store;
  },

  async '@prisma/adapter-pg'(adapter) {
    // Not disposed: this pool has opened nothing, and it may be the user's own.
    const pool: PostgresPool = Object(adapter).externalPool ?? driverOf(await adapter.connect());
    return postgresStore(pool, { schema: postgresSchemaOf(adapter) });
  },

  async '@prisma/adapter-mariadb'(adapter) {
    const connected = await Promise.allSettled([adapter.connect(), adapter.connect()]);
    const opened = connected.flatMap((each) => (each.status === 'fulfilled' ? each.value : []));
    const pools = new Set(opened.map(driverOf));
    await Promise.all(opened.map((each) => each.dispose()));
    if (pools.size === 2) return sqlStore('MySQL', MYSQL, () => mariadbConnection(adapter));
    throw new KeyflakeError(
      'UNSUPPORTED',
      'This adapter wraps an existing pool, which transactions could drain while they wait for a key. Give keyflake its own: keyflake({ adapter: new PrismaMariaDb(url), … }).',
    );
  },
};

export function storeOpener(adapter: DriverAdapter | undefined): () => Promise<KeyStore> {
  const open = STORES[adapter?.adapterName ?? ''];
  if (adapter && open) return () => open(adapter);
  throw new KeyflakeError(
    'NOT_SET_UP',
    `Snowflakes and tickets need a database, and keyflake cannot reach one through ${adapter?.adapterName ?? 'a missing adapter'}. Pass the client's adapter (${Object.keys(STORES).join(', ')}) as keyflake({ adapter, … }), or a store from "keyflake/stores".`,
  );
}

export function postgresSchemaOf(adapter: unknown): string | undefined {
  return Object(adapter).options?.schema;
}

function driverOf(connected: object) {
  return Object(connected).underlyingDriver();
}

/** The adapter hides its settings and its pool holds the process open, so one lives only while in use. */
function mariadbConnection(adapter: DriverAdapter): SqlConnection {
  let current:
    | { pool: ReturnType<DriverAdapter['connect']>; connection: Promise<MariadbConnection> }
    | undefined;
  let idle: NodeJS.Timeout | undefined;

  function open() {
    const pool = adapter.connect();
    const connection = pool.then(async (connected) => {
      const opened: MariadbConnection = await driverOf(connected).getConnection();
      await opened.query(MYSQL_SESSION);
      return opened;
    });
    return { pool, connection };
  }

  function close() {
    clearTimeout(idle);
    const { pool, connection } = current ?? {};
    current = undefined;
    connection
      ?.then((opened) => opened.release())
      .finally(async () => (await pool)?.dispose())
      .catch(() => {});
  }

  return {
    async query(sql, parameters = []) {
      current ??= open();
      return mysqlResult(await (await current.connection).execute({ sql, ...PLAIN_RESULTS }, parameters));
    },
    keepAlive(on) {
      clearTimeout(idle);
      if (!on) idle = setTimeout(close, MARIADB_IDLE_MS);
    },
    close,
  };
}
