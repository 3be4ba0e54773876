// Puts a slot into an insert wherever a row lacks its key.
import {
  ColumnNode,
  DefaultInsertValueNode,
  type InsertQueryNode,
  type OperationNode,
  PrimitiveValueListNode,
  ValueNode,
  ValuesNode,
} from 'kysely';
import { type KeyField, KeyflakeError } from '../../kit/index.js';
import { KeySlot, type SlotColumn } from '../../sql/slots.js';
import type { SqlDialect } from '../../stores/index.js';
import { isSameName, type KeyedTable, type MappedTable } from '../declare/table-map.js';
import { bind } from '../read/bind.js';
import { isInteger } from '../read/expressions.js';

export interface Binding {
  /** Undefined for a database that takes only text keys. */
  dialect?: SqlDialect;
  /** Whether the driver is known to take a bigint. */
  bindsBigInts?: boolean;
  /** Set once an insert into a table with snowflakes or tickets has been compiled. */
  hasKeyedInsert?: boolean;
  /** Filled in while a statement is compiled. */
  notes: InsertNotes;
}

/** What must be known of a statement's inserts when it is sent, besides its slots. */
export interface InsertNotes {
  /** The rows that bring a ticket. */
  given: KeySlot[];
  leftToDatabase: KeyField[];
}

/** One key column of one insert. A row is a list of cells. */
class InsertColumn implements SlotColumn {
  readonly takesBigInt: boolean;
  private readonly dialect?: SqlDialect;
  /** Where the key is in a row. */
  readonly at: number;

  constructor(
    readonly entity: MappedTable,
    readonly field: KeyField,
    readonly mayBeSkipped: boolean,
    private readonly positionOf: (name: string) => number,
    { dialect, bindsBigInts }: Binding,
  ) {
    this.takesBigInt = Boolean(bindsBigInts) && isInteger(field);
    this.dialect = dialect;
    this.at = positionOf(field.facts.property);
  }

  valueIn(row: unknown, property: string): unknown {
    const cell = (row as unknown[])[
      property === this.field.facts.property ? this.at : this.positionOf(property)
    ];
    return cell instanceof KeySlot ? undefined : cell;
  }

  toParameter(key: unknown): unknown {
    return this.takesBigInt ? key : this.field.toStored(key, this.dialect);
  }
}

/** A cell that is SQL, and not a value. */
class Expression {
  constructor(readonly node: OperationNode) {}
}

/** The usual insert, of values alone, in which nothing else needs to be looked at. */
export function isPlainInsert(node: OperationNode): node is InsertQueryNode {
  if (node.kind !== 'InsertQueryNode') return false;
  const { values, with: common, onConflict, onDuplicateKey, returning } = node as InsertQueryNode;
  if (common || onConflict || onDuplicateKey || returning || !values || !ValuesNode.is(values)) return false;
  // Kysely freezes its lists, and `every` is slow on those.
  for (const row of values.values) if (row.kind !== 'PrimitiveValueListNode') return false;
  return true;
}

/** What an insert with a given list of columns needs. */
interface Plan {
  listed: readonly ColumnNode[];
  columns: ColumnNode[];
  holders: (KeyField | undefined)[];
  keyColumns: InsertColumn[];
  /** The insert names no key or foreign key, and no key has a scope, so each row only gains these. */
  slotsToAdd?: KeySlot[];
  mayBeSkipped: boolean;
}

/** Most inserts into a table name the same columns as the one before. */
const latestPlans = new WeakMap<KeyedTable, Plan>();

function haveSameNames(some: readonly ColumnNode[], others: readonly ColumnNode[]): boolean {
  if (some.length !== others.length) return false;
  for (let at = 0; at < some.length; at++)
    if (some[at]?.column.name !== others[at]?.column.name) return false;
  return true;
}

function planFor(node: InsertQueryNode, keyed: KeyedTable, binding: Binding): Plan {
  const { columns: listed = [] } = node;
  const mayBeSkipped = Boolean(
    node.onConflict || node.onDuplicateKey || node.orAction || node.ignore || node.replace,
  );
  const latest = latestPlans.get(keyed);
  if (latest?.mayBeSkipped === mayBeSkipped && haveSameNames(latest.listed, listed)) return latest;

  const { table, keys, shape } = keyed;
  binding.hasKeyedInsert ||= [...keys.values()].some(({ spec }) => spec.type === 'integer');
  const isNamed = (name: string) => (each: ColumnNode) => isSameName(each.column.name, name);
  const unlisted = [...keys.keys()].filter((name) => !listed.some(isNamed(name)));
  const columns = [...listed, ...unlisted.map((name) => ColumnNode.create(name))];
  const positionOf = (name: string) => columns.findIndex(isNamed(name));
  const keyColumns = [...keys.values()].map(
    (field) => new InsertColumn(table, field, mayBeSkipped, positionOf, binding),
  );
  const holders = columns.map(({ column }) => shape.get(column.name));
  const onlyGainsKeys =
    !holders.slice(0, listed.length).some(Boolean) && !keyColumns.some(({ field }) => field.needsRow);
  const slotsToAdd = onlyGainsKeys ? keyColumns.map((column) => new KeySlot(column, [])) : undefined;
  const plan = { listed, columns, holders, keyColumns, slotsToAdd, mayBeSkipped };
  latestPlans.set(keyed, plan);
  return plan;
}

/** The insert, with a slot wherever a new row lacks a key, and every given key in one spelling. */
export function withSlots(
  node: InsertQueryNode,
  keyed: KeyedTable,
  binding: Binding,
  isPlain = false,
): InsertQueryNode {
  if (!node.values && !node.defaultValues) return node;
  const { dialect } = binding;
  const { listed, columns, holders, keyColumns, slotsToAdd, mayBeSkipped } = planFor(node, keyed, binding);
  if (isPlain && slotsToAdd && node.into) {
    const given = (node.values as ValuesNode).values as PrimitiveValueListNode[];
    const values = given.map(({ kind, values: cells }) => ({ kind, values: [...cells, ...slotsToAdd] }));
    return { ...node, columns, values: { kind: 'ValuesNode', values } as ValuesNode };
  }
  const rows = rowsOf(node);
  const isMerge = !node.into;
  const unlisted = keyColumns.filter(({ at }) => at >= listed.length);
  const lacking = unlisted.find(({ field }) => !field.spec.inDatabase);
  if (lacking && (!rows || isMerge)) throw cannotKey(lacking.field.label);
  // Here the database makes the keys that are not named.
  if (!rows || isMerge) binding.notes.leftToDatabase.push(...unlisted.map(({ field }) => field));
  if (isMerge && unlisted.length > 0) return withSlots(node, { ...keyed, keys: new Map() }, binding);
  if (!rows)
    return {
      ...node,
      values:
        node.values &&
        bind(
          node.values,
          holders.slice(0, listed.length).map((held) => ({ held })),
          dialect,
        ),
    };

  function asStored(cell: unknown, held: KeyField | undefined): unknown {
    if (!held || cell === undefined || cell === null) return cell;
    if (held.spec.type === 'integer' && !(cell instanceof Expression)) return held.toParameter(cell, dialect);
    const bound = bind(
      cell instanceof Expression ? cell.node : ValueNode.create(cell),
      { held, isStored: true },
      dialect,
    );
    return cellOf(bound);
  }
  const values = rows.map((cells) => {
    const row = new Array<unknown>(holders.length);
    for (let at = 0; at < row.length; at++) row[at] = asStored(cells[at], holders[at]);
    for (const column of keyColumns) {
      if (column.field.needsKey(row[column.at], mayBeSkipped)) row[column.at] = new KeySlot(column, row);
      else if (column.field.followsGivenKeys) binding.notes.given.push(new KeySlot(column, row));
    }
    return listOf(row);
  });
  const filled = { ...node, columns, values: { kind: 'ValuesNode', values } as ValuesNode };
  return node.defaultValues ? { ...filled, defaultValues: false } : filled;
}

/** A cell that is left to its default is undefined. */
function rowsOf({ values, defaultValues }: InsertQueryNode): (readonly unknown[])[] | undefined {
  if (defaultValues) return [[]];
  if (!values || !ValuesNode.is(values)) return undefined;
  return values.values.map((row) => (PrimitiveValueListNode.is(row) ? row.values : row.values.map(cellOf)));
}

function cellOf(node: OperationNode): unknown {
  if (DefaultInsertValueNode.is(node)) return undefined;
  return ValueNode.is(node) && !node.immediate ? node.value : new Expression(node);
}

const isValue = (cell: unknown) => cell !== undefined && !(cell instanceof Expression);

function listOf(row: unknown[]) {
  if (row.every(isValue)) return { kind: 'PrimitiveValueListNode', values: row };
  const nodeOf = (cell: unknown) => {
    if (cell === undefined) return DefaultInsertValueNode.create();
    return cell instanceof Expression ? cell.node : ValueNode.create(cell);
  };
  return { kind: 'ValueListNode', values: row.map(nodeOf) };
}

function cannotKey(label: string): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    `MERGE and INSERT … SELECT cannot make keys for ${label}. Select the rows, then insert them; or declare the key with inDatabase.`,
  );
}
