import {
  AliasNode,
  type BinaryOperationNode,
  ColumnNode,
  type ColumnUpdateNode,
  DefaultInsertValueNode,
  InsertQueryNode,
  MergeQueryNode,
  type OperationNode,
  OperationNodeTransformer,
  OperatorNode,
  PrimitiveValueListNode,
  type QueryId,
  QueryNode,
  TableNode,
  ValueListNode,
  ValueNode,
  ValuesNode,
} from 'kysely';
import { type KeyField, KeyflakeError, type Keyring, type PendingKey } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { isKey, Names } from './shapes.js';
import { fold, type TableMap } from './table-map.js';

/** A parameter that is filled each time the statement runs, where there is time to wait for a lease. */
export class KeySlot {
  /** Hidden, since Kysely hands parameters to the user's logger. */
  readonly #place: PendingKey;

  constructor(place: PendingKey) {
    this.#place = place;
  }

  get place(): PendingKey {
    return this.#place;
  }

  toJSON(): string {
    return `<new ${this.#place.field.label}>`;
  }
}

const COMPARISONS = new Set(['=', '==', '!=', '<>', '<', '<=', '>', '>=', 'in', 'not in']);

/** Puts a slot wherever a new row lacks a key, and every given key into one spelling. */
export class KeyTransformer extends OperationNodeTransformer {
  private names?: Names;

  constructor(
    private readonly map: TableMap,
    private readonly keyring: Keyring,
    private readonly dialect: SqlDialect | undefined,
  ) {
    super();
  }

  protected override transformNodeImpl<T extends OperationNode>(node: T, queryId?: QueryId): T {
    if (!QueryNode.is(node)) return super.transformNodeImpl(node, queryId);
    const outer = this.names;
    this.names = new Names(this.map, node, outer);
    try {
      return super.transformNodeImpl(node, queryId);
    } finally {
      this.names = outer;
    }
  }

  protected override transformBinaryOperation(
    given: BinaryOperationNode,
    queryId?: QueryId,
  ): BinaryOperationNode {
    const node = super.transformBinaryOperation(given, queryId);
    if (!OperatorNode.is(node.operator) || !COMPARISONS.has(node.operator.operator)) return node;
    return { ...node, rightOperand: this.spelt(node.leftOperand, node.rightOperand) };
  }

  protected override transformColumnUpdate(given: ColumnUpdateNode, queryId?: QueryId): ColumnUpdateNode {
    const node = super.transformColumnUpdate(given, queryId);
    return { ...node, value: this.spelt(node.column, node.value) };
  }

  protected override transformInsertQuery(given: InsertQueryNode, queryId?: QueryId): InsertQueryNode {
    const node = super.transformInsertQuery(given, queryId);
    const into = node.into ?? this.mergeTarget();
    const table = into && this.map.find(into.table.identifier.name, into.table.schema?.name);
    if (!into || !table) return node;
    const listed = (node.columns ?? []).map(({ column }) => column.name);
    const at = (name: string) => names.findIndex((each) => fold(each) === fold(name));
    const unlisted = [...table.keys.keys()].filter(
      (name) => !listed.some((each) => fold(each) === fold(name)),
    );
    const names = [...listed, ...unlisted];
    const rows = node.into && rowsOf(node);
    if (!rows) {
      if (unlisted.length === 0) return node;
      throw new KeyflakeError(
        'UNSUPPORTED',
        `MERGE and INSERT … SELECT cannot make keys for ${table.name}.${unlisted[0]}. Select the rows, then insert them.`,
      );
    }
    const mayBeSkipped = Boolean(
      node.onConflict || node.onDuplicateKey || node.orAction || node.ignore || node.replace,
    );
    const holders = names.map((name) => table.columns.get(fold(name))?.key);
    const keys = [...table.keys].map(([name, field]) => ({
      position: at(name),
      scope: field.scope.map(at),
      field: this.map.inSchema(field, into.table.schema?.name),
    }));
    const { keyring } = this;
    const filled = rows.map((given) => {
      const row = names.map((_, position) =>
        this.inSpelling(holders[position], given[position] ?? DefaultInsertValueNode.create()),
      );
      for (const { position, scope, field } of keys) {
        const entry = row[position] as OperationNode;
        const isAbsent =
          DefaultInsertValueNode.is(entry) ||
          (field.facts.isId && ValueNode.is(entry) && entry.value === null);
        field.checkGapless({ hasValue: !isAbsent, mayBeSkipped });
        const values = scope.map((each) => (row[each] as Partial<ValueNode> | undefined)?.value);
        if (isAbsent) row[position] = ValueNode.create(new KeySlot({ keyring, field, scope: values }));
      }
      return ValueListNode.create(row);
    });
    return InsertQueryNode.cloneWith(node, {
      columns: names.map(ColumnNode.create),
      values: ValuesNode.create(filled),
      defaultValues: false,
    });
  }

  private mergeTarget(): TableNode | undefined {
    const into = this.nodeStack.findLast(MergeQueryNode.is)?.into;
    const table = into && AliasNode.is(into) ? into.node : into;
    return table && TableNode.is(table) ? table : undefined;
  }

  private spelt(column: OperationNode, value: OperationNode): OperationNode {
    const held = this.names?.resolve(column);
    return this.inSpelling(isKey(held) ? held : undefined, value);
  }

  private inSpelling(field: KeyField | undefined, node: OperationNode): OperationNode {
    if (!field) return node;
    const convert = (value: unknown) =>
      value === null || value === undefined ? value : field.toParameter(value, this.dialect);
    if (PrimitiveValueListNode.is(node)) return PrimitiveValueListNode.create(node.values.map(convert));
    if (ValueListNode.is(node))
      return ValueListNode.create(node.values.map((each) => this.inSpelling(field, each)));
    return ValueNode.is(node) ? ({ ...node, value: convert(node.value) } as ValueNode) : node;
  }
}

function rowsOf({ values, defaultValues }: InsertQueryNode): (readonly OperationNode[])[] | undefined {
  if (defaultValues) return [[]];
  if (!values || !ValuesNode.is(values)) return undefined;
  return values.values.map((row) =>
    PrimitiveValueListNode.is(row) ? row.values.map(ValueNode.create) : row.values,
  );
}
