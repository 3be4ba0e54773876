import { type Column, getTableColumns, getTableName, type Table } from 'drizzle-orm';
import { type EntityInfo, KeyflakeError, type PropertyInfo } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { definitionOf } from './columns.js';
import { configOf, type Link } from './internals.js';
import type { Release } from './release.js';

const columnsOf = (table: Table) => Object.entries<Column>(getTableColumns(table));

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
    if (target && definitionOf(target)?.spec.isPublic && !definition?.spec.isPublic)
      throw wouldShowRawKeys(`${name}.${property}`);
    if (!definition && target) checkPlainReference(`${name}.${property}`, target, dialect);
    const [targetProperty] =
      (target && columnsOf(target.table).find(([, each]) => each.name === target.name)) ?? [];
    return {
      ...definition?.form,
      key: definition?.isReference ? undefined : definition?.spec,
      isReference: definition?.isReference,
      references: target && { entity: target.table, property: targetProperty },
      column: release.columnName(column),
      isId:
        column.primary || primaryKeys.some((key) => key.columns.some((each) => each.name === column.name)),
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

function targetOf(column: Column, links: Link[]): Column | undefined {
  const targets = links.flatMap(
    ({ columns, foreignColumns }) =>
      foreignColumns[columns.findIndex((each) => each.name === column.name)] ?? [],
  );
  // A relation may also be written from the key to its foreign key.
  return targets.find((target) => definitionOf(column)?.isReference || !definitionOf(target)?.isReference);
}

function wouldShowRawKeys(label: string): KeyflakeError {
  return new KeyflakeError(
    'KEY_TYPE_MISMATCH',
    `${label} refers to a public key, and would show it raw. Declare it with .ref() and as: "public", as the key is declared.`,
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
