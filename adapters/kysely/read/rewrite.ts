// Goes through a query before it is compiled, and hands each part that meets a key to bind.ts or to insert.ts.
import {
  AliasNode,
  type BinaryOperationNode,
  type CaseNode,
  type ColumnUpdateNode,
  type CommonTableExpressionNode,
  type FunctionNode,
  type InsertQueryNode,
  type OperationNode,
  QueryNode,
  type SelectQueryNode,
  TableNode,
} from 'kysely';
import type { KeyedTable, TableMap } from '../declare/table-map.js';
import type { KeyedDialect } from '../patches/keyed-driver.js';
import { withSlots } from '../write/insert.js';
import { bind, bindSelections, type Counterpart, counterpartOf } from './bind.js';
import { ARITHMETIC, columnIn, heldBy, type Names, operatorOf } from './expressions.js';
import { mapChildren } from './map-children.js';
import { nameOf, type QueryScope } from './query-scope.js';

const COMPARISONS = /^([!=<>]{1,2}|<=>|(not )?in|(not )?between( symmetric)?|is( not)?( distinct from)?)$/;

/** Puts a slot wherever a new row lacks a key, and every given key into one spelling. Only what changes is copied. */
export function rewrite<Root extends OperationNode>(
  root: Root,
  rootScope: QueryScope,
  keyed: KeyedDialect,
): Root {
  const { map, dialect } = keyed;
  function visit(given: OperationNode, outer: QueryScope, outerNames: Names): OperationNode {
    if (given.kind === 'CommonTableExpressionNode' && !outer.query.with?.recursive)
      return outer.hiding(given as CommonTableExpressionNode, () =>
        mapChildren(given, (child) => visit(child, outer, outer)),
      );
    const scope = given !== root && QueryNode.is(given) ? outer.inner(given) : outer;
    let names = scope === outer ? outerNames : scope;
    if (given.kind === 'HavingNode' || given.kind === 'OrderByNode') names = withAliases(scope);
    return bindIn(
      mapChildren(given, (child) => visit(child, scope, names)),
      scope,
      names,
    );
  }

  function bindIn(node: OperationNode, scope: QueryScope, names: Names): OperationNode {
    switch (node.kind) {
      case 'BinaryOperationNode':
        return bindOperands(node as BinaryOperationNode, names);
      case 'FunctionNode':
        return bindToItself(node as FunctionNode, names);
      case 'CaseNode':
        return bindToItself(bindConditions(node as CaseNode, names), names);
      case 'ColumnUpdateNode':
        return bindUpdate(node as ColumnUpdateNode, scope);
      case 'SelectQueryNode':
        return bindUnion(node as SelectQueryNode, scope);
      case 'InsertQueryNode':
        return keyInsert(node as InsertQueryNode, scope);
      default:
        return node;
    }
  }

  const bindToItself = (node: OperationNode, names: Names) =>
    bind(node, { held: heldBy(node, names) }, dialect);

  function bindOperands(node: BinaryOperationNode, names: Names): OperationNode {
    const { leftOperand: left, rightOperand: right } = node;
    if (ARITHMETIC.has(operatorOf(node))) return bindToItself(node, names);
    if (!COMPARISONS.test(operatorOf(node))) return node;
    const rightOperand = bind(right, counterpartOf(left, names), dialect);
    const leftOperand =
      left.kind === 'ReferenceNode' ? left : bind(left, counterpartOf(right, names), dialect);
    return leftOperand === left && rightOperand === right
      ? node
      : ({ ...node, leftOperand, rightOperand } as BinaryOperationNode);
  }

  /** `case id when …` compares each condition with the id. */
  function bindConditions(node: CaseNode, names: Names): CaseNode {
    const to: Counterpart = { held: node.value && heldBy(node.value, names) };
    return {
      ...node,
      when: node.when?.map((branch) => ({ ...branch, condition: bind(branch.condition, to, dialect) })),
    };
  }

  /** Only MySQL writes to a table other than the first. */
  function bindUpdate(node: ColumnUpdateNode, scope: QueryScope): ColumnUpdateNode {
    const source = dialect === 'mysql' ? columnIn(node.column, scope)?.source : scope.sources[0];
    return {
      ...node,
      value: bind(node.value, { held: source?.shape.get(nameOf(node.column)), isStored: true }, dialect),
    };
  }

  function bindUnion(node: SelectQueryNode, scope: QueryScope): SelectQueryNode {
    const columns = node.setOperations && scope.result().columns;
    if (!columns) return node;
    const setOperations = node.setOperations?.map((part) => ({
      ...part,
      expression: bind(part.expression, columns, dialect),
    }));
    return { ...bindSelections(node, columns, dialect), setOperations };
  }

  /** The insert of a MERGE names no table of its own. */
  function keyInsert(node: InsertQueryNode, scope: QueryScope): OperationNode {
    const target = node.into ?? scope.mergeTarget();
    const table = tableAt(target, map);
    return table ? withSlots(node, table, keyed) : node;
  }

  return visit(root, rootScope, rootScope) as Root;
}

export function tableAt(target: OperationNode | undefined, map: TableMap): KeyedTable | undefined {
  const into = target && AliasNode.is(target) ? target.node : target;
  return into && TableNode.is(into)
    ? map.find(into.table.identifier.name, into.table.schema?.name)
    : undefined;
}

/** HAVING and ORDER BY may also name what the query selects. */
function withAliases(scope: QueryScope): Names {
  return {
    named: (table) => scope.named(table),
    shapeOfQuery: (node) => scope.shapeOfQuery(node),
    sourceWith: (column, table) =>
      scope.sourceWith(column, table) ?? (table ? undefined : { shape: scope.result(), isTable: false }),
  };
}
