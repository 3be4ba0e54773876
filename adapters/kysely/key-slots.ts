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
import { bind } from './bind.js';
import { isInteger } from './expressions.js';
import { isSameName, type KeyedTable, type MappedTable } from './table-map.js';

export interface Binding {
  /** Undefined for a database that takes only text keys. */
  dialect?: SqlDialect;
  /** Whether the driver is known to take a bigint. */
  bindsBigInts?: boolean;
  /** Filled in while a statement is compiled. */
  notes: InsertNotes;
}

/** What must be known of a statement's inserts when it is sent, besides its slots. */
export interface InsertNotes {
  /** The rows that bring a ticket. */
  given: NewRow<MappedTable>[];
  leftToDatabase: KeyField[];
}

/** One key column of one insert. */
interface KeyColumn {
  table: MappedTable;
  field: KeyField;
  dialect?: SqlDialect;
  /** The driver is given new keys as they are made. */
  takesBigInt: boolean;
  mayBeSkipped: boolean;
  /** Where each column is in a row. */
  positionOf(name: string): number;
}

/** A parameter that is filled each time the statement runs, where there is time to wait for a lease. */
class KeySlot {
  // Hidden, since Kysely hands parameters to the user's logger.
  readonly #column: KeyColumn;
  readonly #row: readonly unknown[];

  /** Only a scoped key needs its row. */
  constructor(column: KeyColumn, row: readonly unknown[] = []) {
    this.#column = column;
    this.#row = row;
  }

  rowIn(parameters: unknown[], at: number): NewRow<MappedTable> {
    return new SlotRow(this.#column, this.#row, parameters, at);
  }

  toJSON(): string {
    return `<new ${this.#column.field.label}>`;
  }
}

/** A slot's row in one run of the statement, whose key goes into that run's parameters. */
class SlotRow implements NewRow<MappedTable> {
  constructor(
    private readonly column: KeyColumn,
    private readonly cells: readonly unknown[],
    private readonly parameters: unknown[],
    private readonly at: number,
  ) {}

  get entity(): MappedTable {
    return this.column.table;
  }

  get only(): string {
    return this.column.field.facts.property;
  }

  get takesBigInt(): boolean {
    return this.column.takesBigInt;
  }

  get mayBeSkipped(): boolean {
    return this.column.mayBeSkipped;
  }

  get(name: string): unknown {
    return name === this.only ? undefined : this.cells[this.column.positionOf(name)];
  }

  set(_: string, key: unknown): void {
    const { field, dialect, takesBigInt } = this.column;
    this.parameters[this.at] = takesBigInt ? key : field.toStored(key, dialect);
  }
}

function givenRow({ table, field, positionOf }: KeyColumn, cells: unknown[]): NewRow<MappedTable> {
  return { entity: table, only: field.facts.property, get: (name) => cells[positionOf(name)], set() {} };
}

export const isSlot = (parameter: unknown) => parameter instanceof KeySlot;

/** The rows whose keys go into these parameters. */
export function newRowsIn(parameters: unknown[]): NewRow<MappedTable>[] {
  const rows: NewRow<MappedTable>[] = [];
  for (let at = 0; at < parameters.length; at++) {
    const each = parameters[at];
    if (each instanceof KeySlot) rows.push(each.rowIn(parameters, at));
  }
  return rows;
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
  return values.values.every((row) => row.kind === 'PrimitiveValueListNode');
}

/** What an insert with a given list of columns needs. */
interface Plan {
  listed: readonly ColumnNode[];
  columns: ColumnNode[];
  holders: (KeyField | undefined)[];
  keyColumns: (KeyColumn & { at: number })[];
  /** The insert names no key or foreign key, and no key has a scope, so each row only gains these. */
  slotsToAdd?: KeySlot[];
  mayBeSkipped: boolean;
}

/** Most inserts into a table name the same columns as the one before. */
const latestPlans = new WeakMap<KeyedTable, Plan>();

function planFor(node: InsertQueryNode, keyed: KeyedTable, { dialect, bindsBigInts }: Binding): Plan {
  const { columns: listed = [] } = node;
  const mayBeSkipped = Boolean(
    node.onConflict || node.onDuplicateKey || node.orAction || node.ignore || node.replace,
  );
  const latest = latestPlans.get(keyed);
  const isSame = (plan: Plan) =>
    plan.listed.length === listed.length &&
    plan.listed.every(({ column }, at) => column.name === listed[at]?.column.name);
  if (latest?.mayBeSkipped === mayBeSkipped && isSame(latest)) return latest;

  const { table, keys, shape } = keyed;
  const isNamed = (name: string) => (each: ColumnNode) => isSameName(each.column.name, name);
  const unlisted = [...keys.keys()].filter((name) => !listed.some(isNamed(name)));
  const columns = [...listed, ...unlisted.map((name) => ColumnNode.create(name))];
  const positionOf = (name: string) => columns.findIndex(isNamed(name));
  const keyColumns = [...keys].map(([name, field]) => ({
    table,
    field,
    dialect,
    takesBigInt: Boolean(bindsBigInts) && isInteger(field),
    mayBeSkipped,
    positionOf,
    at: positionOf(name),
  }));
  const holders = columns.map(({ column }) => shape.get(column.name));
  const onlyGainsKeys =
    !holders.slice(0, listed.length).some(Boolean) && !keyColumns.some(({ field }) => field.needsRow);
  const slotsToAdd = onlyGainsKeys ? keyColumns.map((column) => new KeySlot(column)) : undefined;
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

  function spelt(cell: unknown, held: KeyField | undefined): unknown {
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
    for (let at = 0; at < row.length; at++) row[at] = spelt(cells[at], holders[at]);
    for (const column of keyColumns) {
      if (column.field.needsKey(row[column.at], mayBeSkipped)) row[column.at] = new KeySlot(column, row);
      else if (column.field.followsGivenKeys) binding.notes.given.push(givenRow(column, row));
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
