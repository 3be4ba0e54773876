import {
  ColumnNode,
  DefaultInsertValueNode,
  type InsertQueryNode,
  type OperationNode,
  PrimitiveValueListNode,
  ValueNode,
  ValuesNode,
} from 'kysely';
import { type KeyField, KeyflakeError, type NewRow } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { fold, type KeyedTable, type MappedTable } from './table-map.js';

/** One key column of one insert. */
interface KeyColumn {
  table: MappedTable;
  field: KeyField;
  dialect?: SqlDialect;
  mayBeSkipped: boolean;
  /** Where each column is in a row. */
  positionOf(name: string): number;
}

/** A parameter that is filled each time the statement runs, where there is time to wait for a lease. */
export class KeySlot {
  // Hidden, since Kysely hands parameters to the user's logger.
  readonly #column: KeyColumn;
  readonly #row: unknown[];

  constructor(column: KeyColumn, row: unknown[]) {
    this.#column = column;
    this.#row = row;
  }

  /** The row in one run of the statement, whose key goes into these parameters. */
  rowIn(parameters: unknown[], at: number): NewRow<MappedTable> {
    const { table, field, dialect, mayBeSkipped, positionOf } = this.#column;
    const only = field.facts.property;
    return {
      entity: table,
      only,
      mayBeSkipped,
      get: (name) => (name === only ? undefined : this.#row[positionOf(name)]),
      set(_, key) {
        parameters[at] = field.toParameter(key, dialect);
      },
    };
  }

  toJSON(): string {
    return `<new ${this.#column.field.label}>`;
  }
}

/** A cell that is SQL, and not a value. */
class Expression {
  constructor(readonly node: OperationNode) {}
}

/** The insert, with a slot wherever a new row lacks a key, and every given key in one spelling. */
export function withSlots(
  node: InsertQueryNode,
  { table, keys, columns }: KeyedTable,
  dialect: SqlDialect | undefined,
): InsertQueryNode {
  const names = (node.columns ?? []).map(({ column }) => fold(column.name));
  const unlisted = [...keys.keys()].filter((name) => !names.includes(fold(name)));
  const given = node.into && rowsOf(node);
  if (!given && unlisted.length === 0) return node;
  if (!given) throw cannotKey(`${table.name}.${unlisted[0]}`);

  names.push(...unlisted.map(fold));
  const positionOf = (name: string) => names.indexOf(fold(name));
  const mayBeSkipped = Boolean(
    node.onConflict || node.onDuplicateKey || node.orAction || node.ignore || node.replace,
  );
  const holders = names.map((name) => columns.get(name));
  const keyColumns = [...keys].map(([name, field]) => ({
    table,
    field,
    dialect,
    mayBeSkipped,
    positionOf,
    at: positionOf(name),
  }));
  const values = given.map((cells) => {
    const row = holders.map((holder, at) => {
      const cell = cells[at];
      return holder && cell !== undefined && cell !== null && !(cell instanceof Expression)
        ? holder.toParameter(cell, dialect)
        : cell;
    });
    for (const column of keyColumns)
      if (column.field.needsKey(row[column.at], mayBeSkipped)) row[column.at] = new KeySlot(column, row);
    return listOf(row);
  });
  const listed = [...(node.columns ?? []), ...unlisted.map(ColumnNode.create)];
  return {
    ...node,
    columns: listed,
    values: { kind: 'ValuesNode', values } as ValuesNode,
    defaultValues: false,
  };
}

/** A cell that is left to its default is undefined. */
function rowsOf({ values, defaultValues }: InsertQueryNode): (readonly unknown[])[] | undefined {
  if (defaultValues) return [[]];
  if (!values || !ValuesNode.is(values)) return undefined;
  const cellOf = (node: OperationNode) => {
    if (DefaultInsertValueNode.is(node)) return undefined;
    return ValueNode.is(node) && !node.immediate ? node.value : new Expression(node);
  };
  return values.values.map((row) => (PrimitiveValueListNode.is(row) ? row.values : row.values.map(cellOf)));
}

function listOf(row: unknown[]) {
  if (row.every((cell) => cell !== undefined && !(cell instanceof Expression)))
    return { kind: 'PrimitiveValueListNode', values: row };
  const nodeOf = (cell: unknown) => {
    if (cell === undefined) return DefaultInsertValueNode.create();
    return cell instanceof Expression ? cell.node : ValueNode.create(cell);
  };
  return { kind: 'ValueListNode', values: row.map(nodeOf) };
}

function cannotKey(label: string): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    `MERGE and INSERT … SELECT cannot make keys for ${label}. Select the rows, then insert them.`,
  );
}
