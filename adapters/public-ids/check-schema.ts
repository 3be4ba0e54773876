// The checks of public ids that run at set-up.
import { KeyflakeError, show } from '../../src/errors.js';
import { nearestName } from '../../src/input/known-options.js';
import { isNamedLikeId, namesRow, probableReferences } from '../catalog/probable-references.js';
import { type KeyedEntity, placeOf } from '../kit/declare/entity.js';
import { familiesOf, familyOf } from './column-types.js';
import { lacksName, refuseInheritedNames, refuseUnusedNames, unnamedKeys } from './names.js';
import { type PublicSchema, undeclaredColumns } from './schema.js';

/** Does nothing without `publicIds`, so that migrations and builds need no secret. */
export function checkSchema(schema: PublicSchema): void {
  const { settings, entities } = schema;
  const fields = schema.fields();
  if (!settings || fields.length === 0) return;
  refuseUnusedNames(settings, fields, entities.isPartial);
  refuseInheritedNames(fields);
  if (!entities.isPartial)
    for (const [path, target] of Object.entries(settings.references ?? {}))
      checkReference(schema, path, target);

  const inColumns = fields.filter(({ spec }) => spec.isPublic);
  const unnamed = inColumns.filter((field) => lacksName(field, settings));
  if (unnamed.length > 0) throw unnamedKeys(unnamed);
  const suspects = inColumns.length > 0 && settings.strict !== false ? wouldShowRawKeys(schema) : [];
  if (suspects.length > 0) throw undeclaredColumns(suspects, suspects);
}

function checkReference({ entities }: PublicSchema, path: string, target: unknown): void {
  const all = entities.all();
  if (!all.some((entity) => leadsInto(entity, path))) {
    const paths = all.flatMap(({ name, propertyNames }) => propertyNames.map((each) => `${name}.${each}`));
    const nearest = nearestName(
      path.replaceAll('.', ' '),
      paths.map((each) => each.replaceAll('.', ' ')),
    );
    throw new KeyflakeError(
      'INVALID_OPTION',
      `publicIds.references has ${show(path)}, which names no column. The nearest is ${nearest?.replaceAll(' ', '.')}.`,
    );
  }
  if (target !== false) entities.find(target);
}

function leadsInto(entity: KeyedEntity, path: string): boolean {
  if (!path.startsWith(`${entity.name}.`)) return false;
  const [name = ''] = path.slice(entity.name.length + 1).split('.');
  return entity.hasUnlistedColumns || entity.property(name) !== undefined;
}

interface Column {
  entity: KeyedEntity;
  property: string;
  name: string;
  table: Table;
}

interface Table {
  name: string;
  schema?: string;
  key?: Column;
  columns: Column[];
}

/** The plain columns that probably hold the keys of a public column. No `toPublic` stands between them and the outside. */
function wouldShowRawKeys(schema: PublicSchema): string[] {
  const tables = schema.entities.all().map(tableOf);
  const columns = tables.flatMap((table) => table.columns);
  const keyIn = (column: Column | undefined) => column?.entity.property(column.property)?.key;
  const hidden = schema.fields().filter(({ spec }) => spec.isPublic);

  const foreignKeys = columns.flatMap((column) => {
    const key = keyIn(column);
    const target = key && tables.find((table) => keyIn(table.key) === key)?.key;
    return target && target !== column ? [[column, target] as const] : [];
  });
  const plain = columns.filter(({ entity, property }) => isPlainColumn(schema, entity, property));
  const fits = ({ entity, property }: Column, keys = hidden) => {
    const family = familyOf(entity.property(property)?.type);
    return keys.some((key) => key.spec.isPublic && family && familiesOf(key).includes(family));
  };

  const inTables = probableReferences({ tables, foreignKeys, candidates: plain })
    .filter(({ column, key }) => fits(column, key && [keyIn(key) ?? []].flat()))
    .map(({ column }) => column);
  // A view may give a key any name, such as `id`, and often declares no type.
  const inViews = plain.filter(({ entity, property, name }) => {
    const isWide = familyOf(entity.property(property)?.type) === 'int64';
    return entity.isView && (isWide || isNamedLikeId(name) || namesRow(name));
  });
  return [...inTables, ...inViews].map(({ entity, property }) => `${entity.name}.${property}`);
}

function isPlainColumn(schema: PublicSchema, entity: KeyedEntity, name: string): boolean {
  const { key, entity: related, leadsTo } = entity.property(name) ?? {};
  const isDeclared = Object.hasOwn(schema.settings?.references ?? {}, `${entity.name}.${name}`);
  return !key && !related && !leadsTo && !isDeclared;
}

function tableOf(entity: KeyedEntity): Table {
  const table: Table = { name: entity.table ?? entity.name, schema: entity.schema, columns: [] };
  table.columns = entity.propertyNames.map((property) => ({
    entity,
    property,
    name: entity.property(property)?.column ?? property,
    table,
  }));
  const isOwnId = entity.ownKeys.includes(placeOf(entity).key as never) || !placeOf(entity).key;
  if (isOwnId) table.key = table.columns.find(({ property }) => property === entity.idProperty);
  return table;
}
