// Has better-sqlite3 and mysql2 read 64-bit integers without rounding them.
import { isRounded, MAX_SAFE } from '../../src/input/integer-id.js';
import { releaseWide } from '../../src/process-wide.js';
import { onceFor } from '../patching/wrap-method.js';
import { PATCHES } from './driver-patches.js';

interface SqliteHandle {
  prepare(sql: string): Statement & { get(): { one: unknown } };
}

type TypeCast = (field: { type: string }, next: () => unknown) => unknown;

/** A mysql2 pool, or the options of one of its statements. */
interface MysqlSettings {
  pool?: MysqlSettings;
  config?: { connectionConfig?: MysqlSettings };
  supportBigNumbers?: boolean;
  typeCast?: TypeCast | boolean;
}

interface Statement {
  database: object;
  safeIntegers(on: boolean): unknown;
}

/**
 * better-sqlite3 and mysql2 round integers above 2^53. This has them read those as strings, as pg does,
 * and leaves every smaller one a number. Other drivers are left alone.
 */
export function readIntegersExactly(client: object): void {
  if ('defaultSafeIntegers' in client)
    onceFor(client, 'exact-integers', () => patchSqlite(client as unknown as SqliteHandle));
  const given = client as MysqlSettings;
  const settings = (given.pool ?? given).config?.connectionConfig ?? given;
  if (settings.typeCast) onceFor(settings, 'exact-integers', () => patchMysql(settings));
}

/** Older versions still give a large integer as a number, if that prints with the same digits. */
function patchMysql(settings: MysqlSettings): void {
  const { typeCast } = settings;
  settings.supportBigNumbers = true;
  settings.typeCast = (field, next) => {
    const read = () => exact(field, next());
    return typeof typeCast === 'function' ? typeCast(field, read) : read();
  };
}

const exact = ({ type }: { type: string }, value: unknown) =>
  type === 'LONGLONG' && isRounded(value) ? `${value}` : value;

/** The databases that are read exactly, and the statements whose user has chosen otherwise. */
const { databases, chosen } = releaseWide('exact-sqlite', () => ({
  databases: new WeakSet<object>(),
  chosen: new WeakSet<object>(),
}));

/** On the class, since patching each statement would cost more than a small query does. */
function patchSqlite(database: SqliteHandle): void {
  const probe = database.prepare('SELECT 1 AS one');
  PATCHES.check({ Database: database, Statement: probe });
  if (typeof probe.get().one !== 'bigint') databases.add(database);
  PATCHES.wrap<object, [boolean?]>(database, 'Database.defaultSafeIntegers', (_, args, set) => {
    databases[args[0] === false ? 'add' : 'delete'](database);
    return set(...args);
  });
  const prototype: Statement = Object.getPrototypeOf(probe);
  onceFor(prototype, 'exact-integers', () => {
    const { safeIntegers } = prototype;
    PATCHES.wrap<Statement>(prototype, 'Statement.safeIntegers', (statement, args, set) => {
      chosen.add(statement);
      return set(...args);
    });
    const methods = prototype as unknown as Record<
      string,
      (this: Statement, ...args: unknown[]) => Iterable<unknown>
    >;
    for (const [name, read] of Object.entries({
      all: narrow,
      get: narrow,
      run: narrow,
      iterate: narrowEach,
    })) {
      const original = methods[name] as (typeof methods)[string];
      // Not through a wrapper, since this runs for every statement.
      methods[name] = function (...args) {
        if (!databases.has(this.database) || chosen.has(this)) return original.apply(this, args);
        safeIntegers.call(this, true);
        return read(original.apply(this, args)) as Iterable<unknown>;
      };
    }
  });
}

function* narrowEach(rows: Iterable<unknown>) {
  for (const row of rows) yield narrow(row);
}

function narrow(value: unknown): unknown {
  if (typeof value === 'bigint') return value >= -MAX_SAFE && value <= MAX_SAFE ? Number(value) : `${value}`;
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value;
  if (Array.isArray(value)) return value.map(narrow);
  const row = value as Record<string, unknown>;
  for (const name in row) {
    const cell = row[name];
    if (typeof cell === 'bigint' || typeof cell === 'object') row[name] = narrow(cell);
  }
  return row;
}
