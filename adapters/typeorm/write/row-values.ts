// Reads and sets a key in a user's object, also in an embedded one.
import type { ObjectLiteral } from 'typeorm';
import type { ColumnMetadata } from '../patches/internals.js';

const NOT_EMBEDDED: string[] = [];

/** As `getEntityValue`, with a short cut for the usual column. */
export function getKey(column: ColumnMetadata, row: ObjectLiteral): unknown {
  return column.embeddedMetadata || column.referencedColumn
    ? column.getEntityValue(row)
    : row[column.propertyName];
}

/** Embedded objects are copied on the way down, since rows may share them. */
export function setKey(column: ColumnMetadata, row: ObjectLiteral, value: unknown): void {
  let holder = row;
  for (const name of column.embeddedMetadata?.parentPropertyNames ?? NOT_EMBEDDED) {
    holder[name] = copyOf(holder[name] ?? {});
    holder = holder[name];
  }
  holder[column.propertyName] = value;
}

export function copyOf(object: ObjectLiteral): ObjectLiteral {
  return Object.assign(Object.create(Object.getPrototypeOf(object)), object);
}

export function* chunks<T>(items: T[], size: number): Generator<T[]> {
  for (let at = 0; at < items.length; at += size) yield items.slice(at, at + size);
}
