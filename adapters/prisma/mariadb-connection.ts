import {
  CLOSING_GRACE_MS,
  MYSQL_SESSION,
  type MysqlAnswer,
  mysqlResult,
} from '../stores/mysql-connection.js';
import type { SqlConnection } from '../stores/own-connection.js';
import { type DriverAdapter, driverOf } from './driver-adapter.js';

interface MariadbConnection {
  query(sql: string): Promise<unknown>;
  execute(query: object, parameters: string[]): Promise<MysqlAnswer>;
  ping(timeoutMs: number): Promise<void>;
  release(): Promise<void>;
}

const IDLE_MS = 250;
const PLAIN_RESULTS = {
  rowsAsArray: true,
  nestTables: false,
  namedPlaceholders: false,
  insertIdAsNumber: false,
  typeCast: undefined,
};

/** The adapter hides its settings and its pool holds the process open, so one lives only while in use. */
export function mariadbConnection(adapter: DriverAdapter): SqlConnection {
  let current: ReturnType<typeof open> | undefined;
  let idle: NodeJS.Timeout | undefined;

  function close() {
    clearTimeout(idle);
    current?.close().catch(() => {});
    current = undefined;
  }

  return {
    async query(sql, parameters = []) {
      current ??= open(adapter);
      return mysqlResult(await (await current.ready).execute({ sql, ...PLAIN_RESULTS }, parameters));
    },
    keepAlive(on) {
      clearTimeout(idle);
      if (!on) idle = setTimeout(close, IDLE_MS);
    },
    close,
  };
}

function open(adapter: DriverAdapter) {
  const pool = adapter.connect();
  const connection = pool.then<MariadbConnection>((connected) => driverOf(connected).getConnection());
  return {
    ready: connection.then((opened) => opened.query(MYSQL_SESSION).then(() => opened)),
    async close() {
      try {
        const opened = await connection;
        // An unanswered ping drops the socket. destroy() would send a KILL, whose failure the driver leaves unhandled.
        await opened.ping(CLOSING_GRACE_MS).finally(() => opened.release());
      } finally {
        await (await pool).dispose();
      }
    },
  };
}
