// What each key column was declared with, found again from the column or its table.
import { type Column, getTableColumns, type Table } from 'drizzle-orm';
import {
  type KeyCodec,
  type KeyField,
  type KeySpec,
  type PublicConverter,
  type PublicIdSettings,
  releaseWide,
} from '../../kit/index.js';
import { identityOf } from '../patches/internals.js';

/** What a column helper was told. */
export interface Definition {
  spec: KeySpec;
  form: KeyCodec['form'] & { max?: bigint } & Partial<PublicConverter>;
  /** It holds the keys of another column, and gets none of its own. */
  isReference: boolean;
  to?: () => Column;
  /** For a public key: the field whose ids it shows, from the database that uses it. */
  binding?: { field: KeyField; settings?: PublicIdSettings; isOpen(): boolean };
}

/** By a column's `customTypeParams` or, after `asPublic`, by its `config`. */
export const definitions = releaseWide('drizzle-columns', () => new WeakMap<object, Definition>());

/** Also for the aliases that Drizzle makes of a column. */
export function definitionOf(column: Column): Definition | undefined {
  return definitions.get(identityOf(column));
}

const knownTypes = new WeakMap<
  Table,
  { hasAny: boolean; hasText: boolean; hasPublic: boolean; publicId?: { name: string; column: Column } }
>();

/** Of a table's keys and foreign keys. */
export function keyTypesOf(table: Table) {
  const known = knownTypes.get(table);
  if (known) return known;
  const specs = Object.values<Column>(getTableColumns(table)).flatMap(
    (each) => definitionOf(each)?.spec ?? [],
  );
  const [name = '', column] =
    Object.entries<Column>(getTableColumns(table)).find(
      ([, each]) => each.primary && definitionOf(each)?.spec.isPublic,
    ) ?? [];
  const found = {
    hasAny: specs.length > 0,
    hasText: specs.some(({ type }) => type !== 'integer'),
    hasPublic: specs.some(({ isPublic }) => isPublic),
    publicId: column && { name, column },
  };
  knownTypes.set(table, found);
  return found;
}
