// Converts the integer keys of a whole result in one call into the cipher, where Drizzle would ask for one at a time.

import { Column, is } from 'drizzle-orm';
import type { Cells } from '../../kit/index.js';
import { definitionOf } from '../declare/definitions.js';
import { PATCHES } from '../patches/table.js';
import { publicColumns } from './public-state.js';
import type { NestedSelection, PublicStatement } from './public-statements.js';
import { keyIn, type Selection } from './selections.js';

type Mapper = (rows: unknown, ...rest: unknown[]) => unknown;

function publicFormIn(field: unknown) {
  const column = keyIn(field);
  const definition = column && definitionOf(column);
  return definition?.spec.isPublic ? definition : undefined;
}

/** The function that Drizzle gives a statement to map its rows with. */
export function withBulkReads(map: Mapper, { nested, selection }: PublicStatement): Mapper {
  if (selection?.some(({ field }) => publicFormIn(field)))
    return (rows, ...rest) => map(showInRows(rows, selection), ...rest);
  if (!nested || !hasOnlyColumns(nested)) return map;
  // Related rows may still be JSON text, so their keys are converted after Drizzle has read them.
  return (...args) => {
    publicColumns.areReadLater = true;
    try {
      const result = map(...args);
      showInObjects([result].flat(), nested);
      return result;
    } finally {
      publicColumns.areReadLater = false;
    }
  };
}

/** This also covers `values()`, which gives the rows with no mapping. */
export function showInDriverRows(
  prepared: object,
  reader: 'values' | 'queryWithCache',
  { selection }: PublicStatement,
): void {
  if (!selection?.some(({ field }) => publicFormIn(field))) return;
  const show = (result: unknown) => {
    // pg gives `{ rows }`, and mysql2 `[rows, fields]`.
    const { rows = result } = (result ?? {}) as { rows?: unknown };
    showInRows(
      Array.isArray(rows) && Array.isArray(rows[0]?.[0]) && rows.length === 2 && isFieldList(rows[1])
        ? rows[0]
        : rows,
      selection,
    );
    return result;
  };
  PATCHES.wrap(prepared, `PreparedQuery.${reader}`, (_, args, read) => {
    const result = read(...args);
    return result instanceof Promise ? result.then(show) : show(result);
  });
}

const isFieldList = (value: unknown) => Array.isArray(value) && 'columnType' in Object(value[0]);

function showInRows(rows: unknown, selection: Selection): unknown {
  if (!Array.isArray(rows) || typeof rows[0] !== 'object' || rows[0] === null || !(0 in rows[0])) return rows;
  // libsql's rows only look like arrays, and cannot be changed.
  if (!Array.isArray(rows[0])) for (const [at, row] of rows.entries()) rows[at] = Array.from(row);
  for (const [at, { field }] of selection.entries()) {
    const definition = publicFormIn(field);
    if (definition?.spec.type === 'integer') definition.form.wrapAll?.(rows, at);
    else if (definition) for (const row of rows) row[at] &&= keyIn(field)?.mapFromDriverValue(row[at]);
  }
  return rows;
}

/** An expression may have a decoder of the user's, which must be given the public id at once. */
function hasOnlyColumns(selection: NestedSelection): boolean {
  return selection.every(({ field, selection: inner }) =>
    inner?.length ? hasOnlyColumns(inner) : is(field, Column),
  );
}

function showInObjects(values: unknown[], selection: NestedSelection): void {
  const rows = values.filter((each) => typeof each === 'object' && each !== null) as Cells[];
  for (const { field, key, tsKey = key ?? '', selection: inner } of selection) {
    if (inner?.length)
      showInObjects(
        rows.flatMap((row) => row[tsKey]),
        inner,
      );
    else publicFormIn(field)?.form.wrapAll?.(rows, tsKey);
  }
}

/** `db.execute(builder)` gives the driver's own rows, whose columns are in the order of the selection. */
export function showInNamedRows(result: unknown, selection: Selection): void {
  const { rows = result } = (result ?? {}) as { rows?: unknown };
  const list = [Array.isArray(rows) && isFieldList(rows[1]) ? rows[0] : rows].flat() as Cells[];
  const names = Object.keys(list[0] ?? {});
  for (const [at, { field }] of names.length === selection.length ? selection.entries() : []) {
    const name = names[at] as string;
    if (publicFormIn(field))
      for (const row of list) row[name] &&= keyIn(field)?.mapFromDriverValue(row[name]);
  }
}
