// The benchmark's tables on SQLite.
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { drivers } from '../../../adapters/stores/open.js';
import { type Engine, freshTableName, MB, payloadOf, type Row, type Settings } from '../engine.js';

const TYPES = { auto: 'INTEGER', integer: 'INTEGER', uuid: 'BLOB', bytes: 'BLOB', text: 'TEXT' };
const ORM_TYPES = { ...TYPES, integer: 'bigint NOT NULL', text: 'varchar(36) NOT NULL' };
/** SQLite's own threshold: 1,000 pages. */
const CHECKPOINT_BYTES = 1000 * 4096;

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
    target: { kind: 'sqlite', location: join(folder, 'any'), cache: cacheMb },
    cacheBytes: cacheMb * MB,
    isolatesTables: true,
    notes: [
      'WAL journal, synchronous = NORMAL. Sizes and page fill are from dbstat; bytes written are from /proc/self/io.',
      'At full speed, the tables of ordered keys are filled side by side, so that all meet the same machine.',
    ],
    async openTable({ column, asOrm }, existing) {
      const file = existing ?? join(folder, `${freshTableName()}.db`);
      const db = new Database(file, { timeout: 60_000 }).defaultSafeIntegers(true);
      const type = asOrm ? ORM_TYPES[column] : TYPES[column];
      const storage = asOrm ? 'rowid and index' : storageOf(type);
      db.exec(
        `PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -${cacheMb * 1024}`,
      );
      // Checkpoints are then run where they can be timed, and the log's size tells when one is due.
      if (!settings.rate) db.exec('PRAGMA wal_autocheckpoint = 0');
      if (!existing) db.exec(creationOf(type, storage, settings));
      const insert = db.prepare('INSERT INTO t VALUES (?, ?, ?)');
      const insertAll = db.transaction((rows: Row[]) => {
        for (const row of rows) insert.run(column === 'auto' ? null : row.key, row.customer, payload);
      });
      const scalar = (sql: string) => Number(db.prepare(sql).pluck().get());

      return {
        name: file,
        storage,
        dueCheckpoint: (isLast) =>
          isLast || statSync(`${file}-wal`).size >= CHECKPOINT_BYTES
            ? () => db.pragma('wal_checkpoint(TRUNCATE)')
            : undefined,
        prepareInsert: (rows) => () => insertAll(rows),
        read: async (keys) =>
          db.prepare(`SELECT * FROM t WHERE id IN (${keys.map(() => '?')})`).all(keys).length,
        count: async () => scalar('SELECT COUNT(*) FROM t'),
        async counters() {
          const io = await readFile('/proc/self/io', 'utf8').catch(() => undefined);
          // Other processes' writes cannot be seen.
          return { 'MB written': io && !settings.rate ? Number(/wchar: (\d+)/.exec(io)?.[1]) / MB : null };
        },
        sizes: async () => ({
          tableBytes: scalar("SELECT TOTAL(pgsize) FROM dbstat WHERE name = 't'"),
          indexBytes: scalar(
            "SELECT TOTAL(pgsize) FROM dbstat WHERE name IN ('t_customer', 'sqlite_autoindex_t_1')",
          ),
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

const storageOf = (type: string) => (type === 'INTEGER' ? 'rowid' : 'without rowid');

function creationOf(type: string, storage: string, { index }: Settings): string {
  const table = `CREATE TABLE t (id ${type} PRIMARY KEY, customer INTEGER, payload TEXT) ${storage === 'without rowid' ? storage : ''}`;
  return index ? `${table}; CREATE INDEX t_customer ON t (customer)` : table;
}
