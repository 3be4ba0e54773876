// The user's list of keys and foreign keys, which takes the place of the schema that Kysely lacks.
import { RecentMap } from '../../../src/recent-map.js';
import {
  type EntityInfo,
  invalidOption,
  type KeyChoice,
  type KeyedEntity,
  type KeyField,
  type KeyOptions,
  keySpec,
  type PropertyInfo,
} from '../../kit/index.js';
import { isNativeUuid } from '../../sql/column-types.js';
import type { SqlDialect } from '../../stores/index.js';
import type { Shape } from '../read/shape.js';

/** The column holds bytes, and the program sees text. `swapTime` is the order of MySQL's `UUID_TO_BIN(x, 1)`. */
type BinaryChoice = Extract<KeyChoice, { kind: string }> & { binary?: boolean; swapTime?: boolean };

/** The options of `withKeys`. Kysely has no schema at run time, so the keys are named here. */
export interface KyselyKeyOptions extends KeyOptions {
  /** The pool or database that the dialect was given. Snowflakes and tickets need it, or a `store`. */
  client?: object;
  /** By the database's names. "orders" keys the column `id`, and "orders.number" any column. A table of another schema is "shop.orders.id". */
  tables: Record<string, KeyChoice | BinaryChoice>;
  /** Foreign keys and nested rows, each with what it refers to: `{ "lines.order_id": "orders" }`. */
  references?: Record<string, string>;
}

/** A table that the user has named. */
export interface MappedTable extends EntityInfo<MappedTable> {
  /** The same table under `withSchema`. */
  inSchemas?: Map<string, MappedTable>;
}

export interface KeyedTable {
  table: MappedTable;
  keys: KeyedEntity['keys'];
  /** Its keys and foreign keys. */
  shape: Omit<Shape, 'get'> & { get(name: string): KeyField | undefined };
}

/** The same on both sides of `CamelCasePlugin`, and in either letter case. */
const fold = (name: string) => name.replace(/(?<=[a-z\d])(?=[A-Z])/g, '_').toLowerCase();

export const isSameName = (a: string, b: string) =>
  a === b || a.toLowerCase() === b.toLowerCase() || fold(a) === fold(b);

const MAX_NAMES_KEPT = 10_000;

/** Finds an item by any spelling of its name, and remembers the answer, since every statement asks. */
function finder<Item>(items: Iterable<readonly [string, Item]>): (name: string) => Item | undefined {
  const answers = new RecentMap<string, Item | undefined>(MAX_NAMES_KEPT);
  return (name) => {
    const known = answers.get(name);
    if (known !== undefined) return known;
    if (!answers.has(name)) answers.set(name, lookUp(items, name));
    return answers.get(name);
  };
}

function lookUp<Item>(items: Iterable<readonly [string, Item]>, name: string): Item | undefined {
  const alike = [...items].filter(([own]) => isSameName(own, name));
  return (alike.find(([own]) => own === name) ?? alike[0])?.[1];
}

function split(path: string): { table: string; column: string } {
  const at = path.lastIndexOf('.');
  return at < 0
    ? { table: path.trim(), column: 'id' }
    : { table: path.slice(0, at).trim(), column: path.slice(at + 1).trim() };
}

/** The user's `tables` and `references`, checked. */
export class TableMap {
  readonly tables = new Map<string, MappedTable>();
  private readonly named = finder(this.tables);
  private readonly resolved = new Map<MappedTable, KeyedTable>();
  private readonly referencesByName = new Map<string, PropertyInfo<MappedTable>>();

  constructor(
    { tables, references = {} }: KyselyKeyOptions,
    private readonly dialect: SqlDialect | undefined,
    private readonly entityOf: (table: MappedTable) => KeyedEntity,
  ) {
    if (typeof tables !== 'object' || tables === null)
      throw invalidOption('tables', tables, 'an object such as { orders: "snowflake" }');
    if (typeof references !== 'object' || references === null)
      throw invalidOption('references', references, 'an object such as { "lines.order_id": "orders" }');
    for (const [path, choice] of Object.entries(tables)) this.addKey(path, choice);
    for (const [path, target] of Object.entries(references)) this.addReference(path, `${target}`);
  }

  /** A table under `withSchema` is found by its bare name too, and its tickets start above that schema's keys. */
  find(name: string, schema?: string): KeyedTable | undefined {
    const named = (schema && this.named(`${schema}.${name}`)) || this.named(name);
    if (!named) return undefined;
    const table = schema === undefined || schema === named.schema ? named : inSchema(named, schema);
    const known = this.resolved.get(table);
    if (known) return known;
    const keyed = this.resolve(table);
    this.resolved.set(table, keyed);
    return keyed;
  }

  /** Whether the user has named a column, in a table of any schema. */
  hasColumn(table: string, column: string): boolean {
    const namesakes = [...this.tables.values()].filter((each) => isSameName(each.table ?? each.name, table));
    return namesakes.some(({ properties }) =>
      Object.keys(properties).some((name) => isSameName(name, column)),
    );
  }

  get(name: unknown): MappedTable {
    const table = this.named(`${name}`.trim());
    if (table) return table;
    throw invalidOption('The table', name, `one of ${[...this.tables.keys()].join(', ')}`);
  }

  private resolve(table: MappedTable): KeyedTable {
    const entity = this.entityOf(table);
    const names = Object.keys(table.properties);
    const get = finder(names.map((name) => [name, entity.property(name)?.key] as const));
    return { table, keys: entity.keys, shape: { keyNames: () => names, get } };
  }

  private addKey(path: string, given: KeyChoice | BinaryChoice): void {
    const { table, column } = split(path);
    const { binary, swapTime, ...rest } = Object(given) as BinaryChoice;
    const key = keySpec(binary === undefined ? given : rest, `The key of ${path}`);
    if (binary && key.type === 'integer')
      throw invalidOption(`The "binary" of ${path}`, binary, 'left out for an integer key');
    this.open(table).properties[column] = {
      key,
      ...(key.kind === 'increment' && !key.isWide && !key.as && { as: 'number' }),
      scope: [...key.scope],
      isId: column === 'id',
      isText: key.as === 'padded',
      isBinary: binary && !isNativeUuid(key.type, this.dialect),
      swapTime,
    };
  }

  private addReference(path: string, target: string): void {
    const { table, column } = split(path);
    const isWholeTable = lookUp(this.tables, target) !== undefined;
    const to = isWholeTable ? { table: target, column: 'id' } : split(target);
    const entity = lookUp(this.tables, to.table);
    const names = Object.keys(entity?.properties ?? {});
    const [only, other] = names.filter((name) => entity?.properties[name]?.key);
    const property =
      names.find((name) => isSameName(name, to.column)) ?? (isWholeTable && !other ? only : undefined);
    if (!entity || !property)
      throw invalidOption(`What ${path} refers to`, target, 'a key that is named in tables');
    const reference = { references: { entity, property }, relation: entity };
    const { properties } = this.open(table);
    properties[column] = { ...properties[column], ...reference };
    const earlier = this.referencesByName.get(fold(column)) ?? reference;
    const isSame = earlier.references?.entity === entity && earlier.references.property === property;
    this.referencesByName.set(
      fold(column),
      isSame && fold(column) !== 'id' ? reference : { isReference: true },
    );
  }

  private open(name: string): MappedTable {
    const [bare = name, schema] = name.split('.').reverse();
    const otherProperty = (wanted: string): PropertyInfo<MappedTable> | undefined => {
      const property = Object.keys(table.properties).find((each) => isSameName(each, wanted));
      if (property)
        return { references: { entity: table, property }, relation: table.properties[property]?.relation };
      // A joined or nested row brings other tables' foreign keys with it.
      const relation = this.named(wanted);
      return this.referencesByName.get(fold(wanted)) ?? (relation && { relation });
    };
    const table: MappedTable = lookUp(this.tables, name) ?? {
      name,
      given: name,
      hasUnlistedColumns: true,
      table: bare,
      schema,
      properties: {},
      otherProperty,
    };
    this.tables.set(table.name, table);
    return table;
  }
}

function inSchema(table: MappedTable, schema: string): MappedTable {
  table.inSchemas ??= new Map();
  const variant = table.inSchemas.get(schema) ?? { ...table, schema };
  table.inSchemas.set(schema, variant);
  return variant;
}
