import { mkdtempSync, rmSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { drivers } from '../../../adapters/stores/open.js';
import { type Engine, freshTableName, MB, payloadOf, type Row, type Settings } from '../engine.js';

const TYPES = { auto: 'INTEGER', integer: 'INTEGER', uuid: 'BLOB', bytes: 'BLOB', text: 'TEXT' };

/** Each table gets a new file in a new folder under `parent`. */
export async function sqliteEngine(parent: string, cacheMb: number, settings: Settings): Promise<Engine> {
  const Database = await drivers.sqlite();
  const probe = new Database(':memory:');
  const version = probe.prepare('SELECT sqlite_version()').pluck().get() as string;
  probe.close();
  const folder = mkdtempSync(join(parent, 'keyflake-bench-'));
  const payload = payloadOf(settings);

  return {
    name: 'SQLite',
    version,
    cacheBytes: cacheMb * MB,
    notes: [
      'WAL journal, synchronous = NORMAL. Sizes and page fill are from dbstat; bytes written are from /proc/self/io.',
    ],
    async createTable({ column }) {
      const file = join(folder, `${freshTableName()}.db`);
      const db = new Database(file).defaultSafeIntegers(true);
      const isRowid = TYPES[column] === 'INTEGER';
      db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -${cacheMb * 1024};
        CREATE TABLE t (id ${TYPES[column]} PRIMARY KEY, customer INTEGER, payload TEXT) ${isRowid ? '' : 'WITHOUT ROWID'}`);
      if (settings.index) db.exec('CREATE INDEX t_customer ON t (customer)');
      const insert = db.prepare('INSERT INTO t VALUES (?, ?, ?)');
      const insertAll = db.transaction((rows: Row[]) => {
        for (const row of rows) insert.run(column === 'auto' ? null : row.key, row.customer, payload);
      });
      const scalar = (sql: string) => Number(db.prepare(sql).pluck().get());

      return {
        storage: isRowid ? 'rowid' : 'without rowid',
        prepareInsert: (rows) => () => insertAll(rows),
        read: async (keys) =>
          db.prepare(`SELECT * FROM t WHERE id IN (${keys.map(() => '?')})`).all(keys).length,
        count: async () => scalar('SELECT COUNT(*) FROM t'),
        async counters() {
          const io = await readFile('/proc/self/io', 'utf8').catch(() => undefined);
          return { 'MB written': io ? Number(/wchar: (\d+)/.exec(io)?.[1]) / MB : null };
        },
        sizes: async () => ({
          tableBytes: scalar("SELECT TOTAL(pgsize) FROM dbstat WHERE name = 't'"),
          indexBytes: scalar("SELECT TOTAL(pgsize) FROM dbstat WHERE name = 't_customer'"),
          pageFill: scalar("SELECT 1 - TOTAL(unused) / TOTAL(pgsize) FROM dbstat WHERE name = 't'"),
        }),
        async drop() {
          db.close();
          rmSync(file);
        },
      };
    },
    close: async () => rmSync(folder, { recursive: true }),
  };
}
