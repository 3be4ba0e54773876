import {
  AliasNode,
  BinaryOperationNode,
  ColumnUpdateNode,
  InsertQueryNode,
  MergeQueryNode,
  type OperationNode,
  OperatorNode,
  PrimitiveValueListNode,
  QueryNode,
  TableNode,
  ValueListNode,
  ValueNode,
} from 'kysely';
import type { KeyField } from '../kit/index.js';
import { withSlots } from './key-slots.js';
import type { KeyedDialect } from './keyed-driver.js';
import { isKey, Names } from './shapes.js';

const COMPARISONS = new Set(['=', '==', '!=', '<>', '<', '<=', '>', '>=', 'in', 'not in']);
/** These hold no other node that matters here. */
const LEAVES = new Set([
  'ValueNode',
  'PrimitiveValueListNode',
  'ReferenceNode',
  'ColumnNode',
  'TableNode',
  'OperatorNode',
]);

/** Puts a slot wherever a new row lacks a key, and every given key into one spelling. Only what changes is copied. */
export function rewrite<Root extends OperationNode>(root: Root, { map, dialect }: KeyedDialect): Root {
  function visit(
    given: OperationNode,
    outer: Names | undefined,
    mergeTarget: OperationNode | undefined,
  ): OperationNode {
    if (LEAVES.has(given.kind)) return given;
    const names = QueryNode.is(given) ? new Names(map, given, outer) : outer;
    const target = MergeQueryNode.is(given) ? given.into : mergeTarget;
    const node = mapChildren(given, (child) => visit(child, names, target));
    if (
      BinaryOperationNode.is(node) &&
      OperatorNode.is(node.operator) &&
      COMPARISONS.has(node.operator.operator)
    )
      return {
        ...node,
        rightOperand: spelt(names?.resolve(node.leftOperand), node.rightOperand),
      } as OperationNode;
    if (ColumnUpdateNode.is(node))
      return { ...node, value: spelt(names?.resolve(node.column), node.value) } as OperationNode;
    if (!InsertQueryNode.is(node)) return node;
    const into = node.into ?? (target && AliasNode.is(target) ? target.node : target);
    const table = into && TableNode.is(into) && map.find(into.table.identifier.name, into.table.schema?.name);
    return table ? withSlots(node, table, dialect) : node;
  }

  function spelt(held: ReturnType<Names['resolve']>, node: OperationNode): OperationNode {
    if (!isKey(held)) return node;
    const field: KeyField = held;
    const convert = (value: unknown) =>
      value === null || value === undefined ? value : field.toParameter(value, dialect);
    if (PrimitiveValueListNode.is(node)) return PrimitiveValueListNode.create(node.values.map(convert));
    if (ValueListNode.is(node)) return ValueListNode.create(node.values.map((each) => spelt(field, each)));
    return ValueNode.is(node) ? ({ ...node, value: convert(node.value) } as ValueNode) : node;
  }

  return visit(root, undefined, undefined) as Root;
}

/** Kysely's own transformer copies every node, which costs more than a small query does. */
function mapChildren(node: OperationNode, map: (child: OperationNode) => OperationNode): OperationNode {
  const mapPart = (part: unknown): unknown => {
    if (typeof part !== 'object' || part === null) return part;
    if (!Array.isArray(part)) return map(part as OperationNode);
    const items = part.map(mapPart);
    return items.every((item, at) => item === part[at]) ? part : items;
  };
  const parts = node as unknown as Record<string, unknown>;
  let copy: typeof parts | undefined;
  for (const name in parts) {
    const part = mapPart(parts[name]);
    if (part === parts[name]) continue;
    copy ??= { ...parts };
    copy[name] = part;
  }
  return (copy ?? node) as OperationNode;
}
