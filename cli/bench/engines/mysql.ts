// The benchmark's tables on MySQL and MariaDB.
import type { Connection } from 'mysql2/promise';
import { drivers } from '../../../adapters/stores/open.js';
import { type Engine, type Figure, freshTableName, payloadOf, type Settings } from '../engine.js';
import type { BenchKey } from '../keys.js';

/** The header, transaction id and roll pointer of an InnoDB record, and our `customer` column. */
const RECORD_OVERHEAD = 5 + 6 + 7 + 4;
const DENIED = [1044, 1142, 1143, 1227];
const SPLITS = "SELECT count FROM information_schema.innodb_metrics WHERE name = 'index_page_splits'";

function columnType({ column, width, asOrm }: BenchKey): string {
  if (column === 'auto') return 'BIGINT AUTO_INCREMENT';
  if (column === 'integer') return 'BIGINT';
  if (asOrm) return `CHAR(${width})`;
  return column === 'text' ? `CHAR(${width}) CHARACTER SET ascii COLLATE ascii_bin` : `BINARY(${width})`;
}

export async function mysqlEngine(url: string, enableCounters: boolean, settings: Settings): Promise<Engine> {
  const driver = await drivers.mysql();
  const connections: Connection[] = [];
  let countersEnabled = false;
  const query = async (sql: string, values?: unknown[]) =>
    (await connections[0]?.query({ sql, values, rowsAsArray: true }))?.[0] as unknown[][];
  const figure = async (sql: string, values?: unknown[]): Promise<Figure> => {
    const rows = await query(sql, values).catch((error) =>
      DENIED.includes(error.errno) ? [] : Promise.reject(error),
    );
    return rows[0] ? Number(rows[0].at(-1)) : null;
  };
  const splits = async () => {
    const isMariadb = await figure("SELECT VERSION() LIKE '%MariaDB%'");
    return figure(`${SPLITS} AND ${isMariadb ? 'enabled' : "status = 'enabled'"}`);
  };
  async function close() {
    try {
      if (countersEnabled) await query("SET GLOBAL innodb_monitor_disable = 'index_page_splits'");
    } finally {
      await Promise.allSettled(connections.map((connection) => connection.end()));
    }
  }

  try {
    while (connections.length < settings.writers) {
      const connection = await driver.createConnection({ uri: url, supportBigNumbers: true });
      connections.push(connection);
      await connection.query('SET autocommit = 1, auto_increment_increment = 1, auto_increment_offset = 1');
    }
    if (enableCounters && (await splits()) === null) {
      await query("SET GLOBAL innodb_monitor_enable = 'index_page_splits'");
      countersEnabled = true;
    }
  } catch (error) {
    await close();
    throw error;
  }
  const [[version, cacheBytes, pageBytes, flush, binlog] = []] = await query(
    'SELECT VERSION(), @@innodb_buffer_pool_size, @@innodb_page_size, @@innodb_flush_log_at_trx_commit, @@log_bin',
  );
  const payload = payloadOf(settings);

  return {
    name: 'MySQL',
    version: String(version),
    target: { kind: 'mysql', location: url },
    cacheBytes: Number(cacheBytes),
    notes: [
      `innodb_flush_log_at_trx_commit = ${flush}, log_bin = ${binlog}. Page fill is record bytes over leaf pages, and space counts leaf pages.`,
      "InnoDB's counters cover the whole server. Page splits need the PROCESS privilege and, if they are off, --enable-counters.",
    ],
    async openTable(key, existing) {
      const table = existing ?? freshTableName();
      if (!existing)
        await query(`CREATE TABLE ${table} (id ${columnType(key)} PRIMARY KEY, customer INT NOT NULL,
        payload VARBINARY(4000) NOT NULL ${settings.index ? ', INDEX (customer)' : ''}) ENGINE=InnoDB`);
      return {
        name: table,
        storage: 'clustered',
        prepareInsert(rows, writer) {
          const values = rows.map((row) => [key.column === 'auto' ? null : row.key, row.customer, payload]);
          const sql = driver.format(`INSERT INTO ${table} VALUES ?`, [values]);
          return () => connections[writer]?.query(sql);
        },
        read: async (keys) => (await query(`SELECT * FROM ${table} WHERE id IN (?)`, [keys])).length,
        count: async () => Number(await figure(`SELECT COUNT(*) FROM ${table}`)),
        counters: async () => ({
          'page splits': await splits(),
          'pages read': await figure("SHOW GLOBAL STATUS LIKE 'Innodb_pages_read'"),
          'pages written': await figure("SHOW GLOBAL STATUS LIKE 'Innodb_pages_written'"),
        }),
        async sizes() {
          await query(`ANALYZE TABLE ${table}`);
          const [[tableBytes, indexBytes] = []] = await query(
            'SELECT data_length, index_length FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?',
            [table],
          );
          const leaves = await figure(
            `SELECT stat_value FROM mysql.innodb_index_stats
             WHERE database_name = DATABASE() AND table_name = ? AND index_name = 'PRIMARY' AND stat_name = 'n_leaf_pages'`,
            [table],
          );
          const record = RECORD_OVERHEAD + key.width + settings.payload + (settings.payload > 127 ? 2 : 1);
          const pageFill = leaves ? (settings.rows * record) / (leaves * Number(pageBytes)) : null;
          const usedBytes = leaves ? leaves * Number(pageBytes) + Number(indexBytes) : undefined;
          return { tableBytes: Number(tableBytes), indexBytes: Number(indexBytes), pageFill, usedBytes };
        },
        drop: async () => void (await query(`DROP TABLE ${table}`)),
      };
    },
    close,
  };
}
