// Keeps raw keys out of what a statement gives besides its rows: its errors, and the driver's report of a new key.

import { Column, is } from 'drizzle-orm';
import { scrubError } from '../../kit/index.js';
import type { SqlDialect } from '../../stores/index.js';
import { definitionOf } from '../declare/definitions.js';
import type { Prepared } from '../patches/internals.js';
import { type Flavour, PATCHES, runners } from '../patches/table.js';
import { showInDriverRows, showInNamedRows, withBulkReads } from './public-reads.js';
import { collectingSent, publicColumns } from './public-state.js';
import type { PublicStatement, Write } from './public-statements.js';

interface Report {
  insertId?: number | string;
  affectedRows?: number;
  lastInsertRowid?: unknown;
}

/** `rest` holds the arguments of the session's `prepareQuery` after the query. */
export function preparePublic(
  prepare: (...rest: unknown[]) => Prepared,
  rest: unknown[],
  statement: PublicStatement,
  flavour: Flavour & { hasCache: boolean },
): Prepared {
  const { dialect, hasCache } = flavour;
  const { write, selection } = statement;
  const key = write?.key && definitionOf(write.key.column)?.spec.isExisting ? write.key : undefined;
  // On MySQL, `$returningId()` counts on from the reported key in numbers, past the column.
  const idsAt = dialect === 'mysql' && key ? rest.findIndex(isReturningIds) : -1;
  const prepared = prepare(
    ...rest.map((each, at) => {
      if (at === idsAt) return typeof each === 'function' ? (report: Report) => report : undefined;
      return typeof each === 'function' ? withBulkReads(each as () => unknown, statement) : each;
    }),
  );
  // A plain select may have no mapper, and then reads its rows through one of these. With neither, each id is made alone.
  if (dialect === 'sqlite') showInDriverRows(prepared, 'values', statement);
  else if (hasCache) showInDriverRows(prepared, 'queryWithCache', statement);

  const isMapped = rest.some((each) => Array.isArray(each) || typeof each === 'function');
  function finish(result: unknown): unknown {
    if (key && idsAt >= 0) return returnedIds([result].flat()[0] as Report, key);
    if (selection && !isMapped) showInNamedRows(result, selection);
    if (write && !selection) hideReportedKey([result].flat()[0] as Report | undefined, write, dialect);
    return result;
  }
  watchRuns(prepared, flavour, statement, finish);
  return prepared;
}

/** Drizzle 0.x passes the columns to return, and 1.0 a function. */
const isReturningIds = (given: unknown) =>
  typeof given === 'function' || (Array.isArray(given) && is(given[0]?.field, Column));

function returnedIds(
  { insertId = 0, affectedRows = 0 }: Report,
  { name, column }: NonNullable<Write['key']>,
): object[] {
  const length = insertId ? affectedRows : 0;
  return Array.from({ length }, (_, at) => ({
    [name]: column.mapFromDriverValue(`${BigInt(String(insertId)) + BigInt(at)}`),
  }));
}

function hideReportedKey(
  report: Report | undefined,
  { key, mayBeSkipped }: Write,
  dialect: SqlDialect,
): void {
  // An old mysql2 reports a large key as a number if that prints with the same digits.
  if (dialect === 'mysql' && key && report?.insertId)
    report.insertId = key.column.mapFromDriverValue(String(report.insertId)) as string;
  if (report?.lastInsertRowid === undefined || (!key && !mayBeSkipped)) return;
  // Unless a row was inserted, SQLite reports the key of an earlier insert into any table.
  const isKey = key && !mayBeSkipped && definitionOf(key.column)?.spec.type === 'integer';
  report.lastInsertRowid = isKey ? key.column.mapFromDriverValue(report.lastInsertRowid) : undefined;
}

function watchRuns(
  prepared: Prepared,
  flavour: Flavour,
  statement: PublicStatement,
  finish: (result: unknown) => unknown,
): void {
  // One runner calls another, and only the outermost is watched.
  let isRunning = false;
  for (const name of runners(flavour)) {
    PATCHES.wrap(prepared, `PreparedQuery.${name}`, (_, args, run) => {
      if (isRunning) return run(...args);
      const publicIds = new Map([...statement.sent, ...(publicColumns.sent ?? [])]);
      const fail = (error: unknown) => {
        const { query: sql, params: parameters } = Object(error) as { query?: string; params?: unknown[] };
        throw scrubError(error, { sql, parameters, publicIds });
      };
      isRunning = true;
      try {
        const result = collectingSent(publicIds, () => run(...args));
        return result instanceof Promise ? result.then(finish, fail) : finish(result);
      } catch (error) {
        return fail(error);
      } finally {
        isRunning = false;
      }
    });
  }
}
