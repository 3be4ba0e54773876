import {
  invalidOption,
  type KeyChoice,
  type KeyedEntity,
  KeyField,
  type KeyOptions,
  keySpec,
  type Property,
} from '../kit/index.js';

export interface KyselyKeyOptions extends KeyOptions {
  /** The pool or database that the dialect was given. Snowflakes and tickets need it, or a `store`. */
  client?: object;
  /** By the database's names. "orders" keys the column `id`, and "orders.number" any column. A table of another schema is "shop.orders.id". */
  tables: Record<string, KeyChoice>;
  /** Foreign keys and nested rows, each with what it refers to: `{ "lines.order_id": "orders" }`. */
  references?: Record<string, string>;
}

interface KeyedTable extends KeyedEntity {
  keys: Map<string, KeyField>;
  /** Its keys and foreign keys, by folded name. */
  columns: Map<string, Property & { key: KeyField }>;
}

/** Names compare without case or underscores, so that the map holds on both sides of `CamelCasePlugin`. */
export const fold = (name: string) => name.replaceAll('_', '').toLowerCase();

function split(path: string): { table: string; column: string } {
  const at = path.lastIndexOf('.');
  return at < 0
    ? { table: path.trim(), column: 'id' }
    : { table: path.slice(0, at).trim(), column: path.slice(at + 1).trim() };
}

/** The user's `tables` and `references`, checked. */
export class TableMap {
  readonly fields: KeyField[] = [];
  private readonly tables = new Map<string, KeyedTable>();
  private readonly variants = new Map<string, KeyField>();
  private readonly referencesByName = new Map<string, Property>();

  constructor({ tables, references = {} }: KyselyKeyOptions) {
    if (typeof tables !== 'object' || tables === null)
      throw invalidOption('tables', tables, 'an object such as { orders: "snowflake" }');
    for (const [path, choice] of Object.entries(tables)) this.addKey(path, choice);
    for (const [path, target] of Object.entries(references)) this.addReference(path, `${target}`);
  }

  /** A table under `withSchema` is found by its bare name too. */
  find(name: string, schema?: string): KeyedTable | undefined {
    return this.tables.get(fold(`${schema}.${name}`)) ?? this.tables.get(fold(name));
  }

  get(name: string): KeyedTable {
    const table = this.find(`${name}`.trim());
    if (table) return table;
    throw invalidOption(
      'The table',
      name,
      `one of ${[...this.tables.values()].map((each) => each.name).join(', ')}`,
    );
  }

  /** Under `withSchema`, a ticket must start above the keys of that schema's table. */
  inSchema(field: KeyField, schema: string | undefined): KeyField {
    if (field.spec.kind !== 'ticket' || (schema ?? field.facts.schema) === field.facts.schema) return field;
    const name = JSON.stringify([schema, field.label]);
    const variant = this.variants.get(name) ?? new KeyField(field.spec, { ...field.facts, schema });
    this.variants.set(name, variant);
    return variant;
  }

  private addKey(path: string, choice: KeyChoice): void {
    const { table: name, column } = split(path);
    const spec = keySpec(choice, `The key of ${path}`);
    const [table = name, schema] = name.split('.').reverse();
    const scope = [...spec.scope];
    const facts = { entity: name, property: column, schema, table, column, scope, isId: column === 'id' };
    const key = new KeyField(spec, { ...facts, as: spec.as ?? 'string', isText: spec.as === 'padded' });
    this.fields.push(key);
    this.open(name).keys.set(column, key);
    this.open(name).columns.set(fold(column), { key });
  }

  private addReference(path: string, target: string): void {
    const { table, column } = split(path);
    const to = this.find(target) ? { table: target, column: 'id' } : split(target);
    const entity = this.find(to.table);
    const [only, other] = entity?.keys.values() ?? [];
    const key =
      entity?.columns.get(fold(to.column))?.key ?? (to.table === target && !other ? only : undefined);
    if (!key) throw invalidOption(`What ${path} refers to`, target, 'a key that is named in tables');
    this.open(table).columns.set(fold(column), { key, entity });
    const isShared = (this.referencesByName.get(fold(column))?.key ?? key) !== key || fold(column) === 'id';
    this.referencesByName.set(fold(column), isShared ? { isUnresolved: true } : { key, entity });
  }

  private open(name: string): KeyedTable {
    const columns: KeyedTable['columns'] = new Map();
    const property = (wanted: string): Property | undefined => {
      // A joined or nested row brings other tables' foreign keys with it.
      const known = columns.get(fold(wanted)) ?? this.referencesByName.get(fold(wanted));
      const nested = this.find(wanted);
      return known ?? (nested && { entity: nested });
    };
    const table = this.tables.get(fold(name)) ?? { name, keys: new Map(), columns, property };
    this.tables.set(fold(name), table);
    return table;
  }
}
