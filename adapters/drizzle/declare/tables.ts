// Describes a Drizzle table or view to the kit, and refuses a reference that would round or leak its key.
import {
  type Column,
  getTableColumns,
  getTableName,
  getViewName,
  getViewSelectedFields,
  is,
  type Table,
  View,
} from 'drizzle-orm';
import { type EntityInfo, KeyflakeError, type KeySpec, type PropertyInfo } from '../../kit/index.js';
import type { SqlDialect } from '../../stores/index.js';
import { configOf, type Link } from '../patches/internals.js';
import type { Release } from '../patches/release.js';
import { definitionOf } from './definitions.js';

export const columnsOf = (table: Table | View) =>
  Object.entries(is(table, View) ? getViewSelectedFields(table) : getTableColumns(table)) as [
    string,
    Column,
  ][];

export function describeView(view: View): EntityInfo<Table> {
  const describe = (column: Column): PropertyInfo<Table> => {
    const definition = definitionOf(column);
    const target = definition?.to?.();
    return {
      ...definition?.form,
      ...(target ? { references: referenceTo(target) } : { key: definition && asExisting(definition.spec) }),
      column: column.name,
      type: column.getSQLType(),
    };
  };
  const properties = Object.fromEntries(columnsOf(view).map(([name, column]) => [name, describe(column)]));
  return { name: getViewName(view), isView: true, properties };
}

/** A column that holds keys under a public name of its own, and gets none. Many may share one declaration. */
const asExisting = (spec: KeySpec): KeySpec => ({ ...spec, isExisting: true, declaration: {} });

function referenceTo(target: Column) {
  const [property] = columnsOf(target.table).find(([, each]) => each.name === target.name) ?? [];
  return { entity: target.table, property };
}

export function describeTable(
  table: Table,
  dialect: SqlDialect,
  release: Release,
  known: Set<Table>,
): EntityInfo<Table> {
  const { name, schema, primaryKeys, foreignKeys } = configOf(dialect, table);
  const relations = release.relationsOf(table);
  const links = [
    ...foreignKeys.map((key) => key.reference()),
    ...relations.flatMap(({ link }) => link ?? []),
  ];

  function describe(property: string, column: Column): PropertyInfo<Table> {
    const definition = definitionOf(column);
    const target = definition?.to?.() ?? targetOf(column, links);
    if (target) checkReference(`${name}.${property}`, column, target, dialect);
    const isId =
      column.primary || primaryKeys.some((key) => key.columns.some((each) => each.name === column.name));
    // After asPublic, a foreign key follows its key, and any other column stands by itself under its public name.
    const isReference =
      definition?.isReference ||
      (definition?.spec.isExisting && target && definitionOf(target)?.spec.isPublic);
    const own =
      definition?.spec.isExisting && !column.primary ? asExisting(definition.spec) : definition?.spec;
    return {
      ...definition?.form,
      key: isReference ? undefined : own,
      isReference: Boolean(isReference),
      references: target && referenceTo(target),
      column: release.columnName(column),
      type: column.getSQLType(),
      isId,
      isNullable: !column.notNull,
    };
  }

  return {
    name,
    schema,
    properties: Object.fromEntries(
      columnsOf(table).map(([property, column]) => [property, describe(property, column)]),
    ),
    otherProperty(other) {
      // The rows of a join are under their tables' names.
      const relation =
        relations.find((each) => each.name === other)?.table ??
        [...known].find((each) => getTableName(each) === other);
      return relation && { relation };
    },
  };
}

/** A column must hold its target's keys as exactly, and as hidden, as the target does. */
function checkReference(label: string, column: Column, target: Column, dialect: SqlDialect): void {
  const own = definitionOf(column)?.spec;
  const theirs = definitionOf(target)?.spec;
  if (theirs?.isPublic && !own?.isPublic) throw wouldShowRawKeys(label);
  if (!own) checkPlainReference(label, target, dialect);
  // A primary key may be hidden by itself, though it refers to a plain column.
  if (own?.isExisting && (theirs || !column.primary)) checkSameName(label, own, target);
}

function targetOf(column: Column, links: Link[]): Column | undefined {
  const targets = links.flatMap(
    ({ columns, foreignColumns }) =>
      foreignColumns[columns.findIndex((each) => each.name === column.name)] ?? [],
  );
  // A relation may also be written from the key to its foreign key.
  const isForeign = (each: Column) => {
    const definition = definitionOf(each);
    return definition?.isReference || (definition?.spec.isExisting && !each.primary);
  };
  return targets.find((target) => isForeign(column) || !isForeign(target));
}

function checkSameName(label: string, { publicName }: KeySpec, target: Column): void {
  const key = definitionOf(target)?.spec;
  const wanted = key?.publicName ?? getTableName(target.table);
  if (
    key?.isPublic &&
    (publicName === undefined || publicName === wanted || (!key.publicName && !target.primary))
  )
    return;
  throw new KeyflakeError(
    'KEY_TYPE_MISMATCH',
    key?.isPublic
      ? `${label} has the public name ${publicName}, and its key has ${wanted}. Give both the same.`
      : `${label} is public, and the key that it refers to is not. Make both public, or neither.`,
  );
}

export function wouldShowRawKeys(label: string): KeyflakeError {
  return new KeyflakeError(
    'KEY_TYPE_MISMATCH',
    `${label} refers to a public key, and would show it raw. Wrap it in asPublic(), or declare it with .ref() and as: "public", as the key is declared.`,
  );
}

/** Drizzle's own integer columns round what they read. */
function checkPlainReference(label: string, target: Column, dialect: SqlDialect): void {
  const definition = definitionOf(target);
  if (definition?.spec.type !== 'integer' || definition.form.as === 'number') return;
  throw new KeyflakeError(
    'KEY_TYPE_MISMATCH',
    `${label} refers to a 64-bit key, and would round it. Declare it with ${dialect === 'postgres' ? 'pg' : dialect}Key.ref(), as the key is declared.`,
  );
}
