import { wrapMethod } from '../kit/index.js';
import type { SqliteHandle } from './internals.js';

interface Statement {
  reader: boolean;
  safeIntegers(on: boolean): unknown;
}

const MAX_SAFE = BigInt(Number.MAX_SAFE_INTEGER);

/**
 * better-sqlite3 rounds integers above 2^53. This reads those as strings, as the other drivers do,
 * and leaves every smaller one a number.
 */
export function readIntegersExactly(database: SqliteHandle): void {
  if (typeof database.prepare('SELECT 1 AS one').get().one === 'bigint') return;
  wrapMethod<SqliteHandle, [string], Statement>(database, 'prepare', (_, [sql], prepare) => {
    const statement = prepare(sql);
    if (statement.reader) wrapMethod(statement, 'all', readAll);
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

function narrow(value: unknown): unknown {
  if (typeof value === 'bigint') return value >= -MAX_SAFE && value <= MAX_SAFE ? Number(value) : `${value}`;
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value;
  const row = value as Record<string, unknown>;
  for (const name in row) row[name] = narrow(row[name]);
  return row;
}
