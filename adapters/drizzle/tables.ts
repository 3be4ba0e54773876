import { type Column, getTableColumns, getTableName, is, One, Table } from 'drizzle-orm';
import {
  invalidOption,
  type KeyedEntity,
  KeyField,
  KeyflakeError,
  type KeyOptions,
  Keyring,
  type KeyringSource,
  type Property,
} from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { type Definition, definitionOf } from './columns.js';
import { configOf, type Database } from './internals.js';

export interface KeyedTable extends KeyedEntity {
  keyring: Keyring;
  columns: Record<string, Column>;
}

/** The tables of one database. Those that are not in its schema become known as they are used. */
export class Tables {
  private readonly known = new Map<Table, KeyedTable>();

  constructor(
    private readonly db: Database,
    private readonly dialect: SqlDialect,
    private readonly source: KeyringSource,
    private readonly options: KeyOptions,
  ) {
    for (const each of Object.values(db._.fullSchema)) if (is(each, Table)) this.get(each);
  }

  keyrings(): Keyring[] {
    return [...this.known.values()].map(({ keyring }) => keyring);
  }

  get(table: Table): KeyedTable {
    if (!is(table, Table)) throw invalidOption('The table', table, 'a Drizzle table');
    const keyed = this.known.get(table) ?? this.describe(table);
    this.known.set(table, keyed);
    return keyed;
  }

  private describe(table: Table): KeyedTable {
    const columns: Record<string, Column> = getTableColumns(table);
    const keys = new Map<string, KeyField>();
    for (const [property, column] of Object.entries(columns)) {
      const definition = definitionOf(column);
      if (!definition) this.checkPlain(table, property, column);
      else if (!definition.isReference) keys.set(property, this.fieldFor(table, property, definition));
    }
    const keyring = new Keyring([...keys.values()], this.source, this.options);
    return {
      name: getTableName(table),
      keys,
      keyring,
      columns,
      property: (name) => this.property(table, name),
    };
  }

  private fieldFor(table: Table, property: string, { spec, form, isReference }: Definition): KeyField {
    const { name, schema, primaryKeys } = configOf(this.dialect, table);
    const columns: Record<string, Column> = getTableColumns(table);
    const nameOf = (wanted: string) => {
      if (columns[wanted]) return this.db.dialect.casing.getColumnCasing(columns[wanted]);
      throw invalidOption(
        `The scope of ${name}.${property}`,
        wanted,
        `one of ${Object.keys(columns).join(', ')}`,
      );
    };
    const own = columns[property] as Column;
    return new KeyField(spec, {
      entity: name,
      property,
      schema,
      table: name,
      column: nameOf(property),
      scope: isReference ? [] : spec.scope.map(nameOf),
      isId: own.primary || primaryKeys.some((key) => key.columns.some((each) => each.name === own.name)),
      ...form,
    });
  }

  /** Drizzle's own integer columns round what they read. */
  private checkPlain(table: Table, property: string, column: Column): void {
    const target = this.targetOf(table, column);
    const definition = target && definitionOf(target);
    if (definition?.spec.type !== 'integer' || definition.form.as === 'number') return;
    const helper = { postgres: 'pg', mysql: 'mysql', sqlite: 'sqlite' }[this.dialect];
    throw new KeyflakeError(
      'KEY_TYPE_MISMATCH',
      `${getTableName(table)}.${property} refers to a 64-bit key, and would round it. Declare it with ${helper}Key.ref(), as the key is declared.`,
    );
  }

  private property(table: Table, name: string): Property | undefined {
    const { columns, keys } = this.get(table);
    const column = Object.hasOwn(columns, name) ? columns[name] : undefined;
    if (!column) {
      // The rows of a join are under their tables' names.
      const related =
        this.relationsOf(table)[name]?.referencedTable ??
        [...this.known.keys()].find((each) => getTableName(each) === name);
      return related && { entity: this.get(related) };
    }
    const definition = definitionOf(column);
    const key = keys.get(name) ?? this.originOf(table, column);
    if (!definition?.isReference) return { key };
    return { key, holder: this.fieldFor(table, name, definition), isUnresolved: !key };
  }

  /** A foreign key may refer to another foreign key. */
  private originOf(table: Table, column: Column, hops = 0): KeyField | undefined {
    const target = this.targetOf(table, column);
    if (!target || hops > this.known.size) return undefined;
    const { keys, columns } = this.get(target.table);
    const key = [...keys].find(([property]) => columns[property]?.name === target.name)?.[1];
    return key ?? this.originOf(target.table, target, hops + 1);
  }

  private targetOf(table: Table, column: Column): Column | undefined {
    const declared = configOf(this.dialect, table).foreignKeys.map((key) => key.reference());
    const related = Object.values(this.relationsOf(table)).flatMap((relation) =>
      is(relation, One) && relation.config
        ? { columns: relation.config.fields, foreignColumns: relation.config.references }
        : [],
    );
    for (const { columns, foreignColumns } of [...declared, ...related]) {
      const target = foreignColumns[columns.findIndex((each) => each.name === column.name)];
      // A relation may also be written from the key to its foreign key.
      if (target && !(definitionOf(target)?.isReference && !definitionOf(column)?.isReference)) return target;
    }
    return undefined;
  }

  private relationsOf(table: Table) {
    const { fullSchema, schema = {} } = this.db._;
    return Object.values(schema).find(({ tsName }) => fullSchema[tsName] === table)?.relations ?? {};
  }
}
