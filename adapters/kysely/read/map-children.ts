// Walks a query's tree, and copies only the nodes that change.
import type { FromNode, OperationNode, SelectionNode } from 'kysely';

type Visit = (child: OperationNode) => OperationNode;

/** Kysely's own transformer copies every node, which costs more than a small query does. */
export function mapChildren(node: OperationNode, map: Visit): OperationNode {
  const parts = node as unknown as Record<string, unknown>;
  let copy: typeof parts | undefined;
  for (const name in parts) {
    const given = parts[name];
    if (typeof given !== 'object' || given === null) continue;
    const part = Array.isArray(given) ? mapList(given, map) : mapNode(given as OperationNode, map);
    if (part === given) continue;
    copy ??= { ...parts };
    copy[name] = part;
  }
  return (copy ?? node) as OperationNode;
}

function mapList(list: unknown[], map: Visit): unknown[] {
  let copy: unknown[] | undefined;
  for (let at = 0; at < list.length; at++) {
    const given = list[at];
    const item = typeof given === 'object' && given !== null ? mapNode(given as OperationNode, map) : given;
    if (item === given) continue;
    copy ??= [...list];
    copy[at] = item;
  }
  return copy ?? list;
}

const mapNode = (node: OperationNode, map: Visit) => (isLeaf(node) ? node : map(node));

/** It holds no value that could meet a key. */
function isLeaf(node: OperationNode): boolean {
  switch (node.kind) {
    case 'SelectionNode':
      return isLeaf((node as SelectionNode).selection);
    case 'FromNode': {
      const { froms } = node as FromNode;
      return froms.length === 1 && isLeaf(froms[0] as OperationNode);
    }
    case 'ValueNode':
    case 'PrimitiveValueListNode':
    case 'ReferenceNode':
    case 'ColumnNode':
    case 'TableNode':
    case 'OperatorNode':
    case 'SelectAllNode':
    case 'IdentifierNode':
      return true;
    default:
      return false;
  }
}
