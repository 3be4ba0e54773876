import { onceFor, wrapMethod } from './wrap-method.js';

interface SqliteHandle {
  prepare(sql: string): { get(): { one: unknown } };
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
  reader: boolean;
  safeIntegers(on: boolean): unknown;
}

const MAX_SAFE = BigInt(Number.MAX_SAFE_INTEGER);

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
  type === 'LONGLONG' && typeof value === 'number' && !Number.isSafeInteger(value) ? `${value}` : value;

function patchSqlite(database: SqliteHandle): void {
  if (typeof database.prepare('SELECT 1 AS one').get().one === 'bigint') return;
  wrapMethod<SqliteHandle, [string], Statement>(database, 'prepare', (_, [sql], prepare) => {
    const statement = prepare(sql);
    if (!statement.reader) return statement;
    wrapMethod(statement, 'all', readAll);
    wrapMethod(statement, 'iterate', readEach);
    return statement;
  });
}

function readAll(statement: Statement, parameters: unknown[], all: (...parameters: unknown[]) => unknown[]) {
  statement.safeIntegers(true);
  try {
    return all(...parameters).map(narrow);
  } finally {
    statement.safeIntegers(false);
  }
}

function* readEach(
  statement: Statement,
  parameters: unknown[],
  iterate: (...parameters: unknown[]) => Iterable<unknown>,
) {
  statement.safeIntegers(true);
  try {
    for (const row of iterate(...parameters)) yield narrow(row);
  } finally {
    statement.safeIntegers(false);
  }
}

function narrow(value: unknown): unknown {
  if (typeof value === 'bigint') return value >= -MAX_SAFE && value <= MAX_SAFE ? Number(value) : `${value}`;
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value;
  const row = value as Record<string, unknown>;
  for (const name in row) row[name] = narrow(row[name]);
  return row;
}
