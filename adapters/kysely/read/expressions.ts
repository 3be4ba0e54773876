// What each kind of expression holds, given what its columns hold.
import {
  AggregateFunctionNode,
  BinaryOperationNode,
  CaseNode,
  CastNode,
  ColumnNode,
  type DataTypeNode,
  FunctionNode,
  JSONReferenceNode,
  type OperationNode,
  type OperatorNode,
  ParensNode,
  RawNode,
  ReferenceNode,
  SelectQueryNode,
  TableNode,
  UnaryOperationNode,
  ValueNode,
} from 'kysely';
import { COMPUTED, type Held, isKey, Json, type Shape, shapeOfColumns } from './shape.js';

/** What an expression needs to know of the query that it is in. */
export interface Names {
  sourceWith(column: string, table?: string): { shape: Shape; isTable: boolean } | undefined;
  named(table: string): { shape: Shape } | undefined;
  shapeOfQuery(node: OperationNode): Shape;
}

export const ARITHMETIC = new Set(['+', '-', '*', '/', '%', '&', '|', '^', '<<', '>>']);
/** Their result is one of their arguments. */
export const CHOOSERS =
  /^(min|max|coalesce|ifnull|nullif|greatest|least|any_value|first_value|last_value|values|any|all)$/i;
/** Their result is their first argument, from another row or from several. */
const OF_OTHER_ROWS = /^(lag|lead|nth_value|array_agg)$/i;
const INTEGER_FUNCTIONS = /^(sum|abs|mod)$/i;
const INTEGER_TYPES = /^((un)?signed|(big)?int|numeric|decimal)/i;
const JSON_OF_VALUES = /^(jsonb?_(agg|arrayagg|group_array|array|build_array)|to_jsonb?|row_to_json|json)$/i;
const SCALAR_OF_JSON = /length|type|valid|contains|unquote|text|extract|value$/i;
const JSON_OF_PAIRS = /^jsonb?_(build_)?object$/i;
/** How Kysely's JSON helpers begin and end, with `?` for what is put into them. */
const JSON_HELPER = /^(json_(build_)?object\(\?\)|\(select [a-z_(]*json.* from \? as (agg|obj)\))$/;

export const isJsonHelper = ({ sqlFragments }: RawNode) => JSON_HELPER.test(sqlFragments.join('?'));

export function heldBy(given: OperationNode, names: Names): Held {
  const node = bare(given);
  if (ValueNode.is(node)) return undefined;
  const column = columnIn(node, names);
  if (column) return column.source?.shape.get(column.name);
  if (SelectQueryNode.is(node)) return names.shapeOfQuery(node).columns?.[0]?.held;
  if (CaseNode.is(node)) return firstHeld(resultsOf(node), names);
  if (AggregateFunctionNode.is(node)) return heldByCall(node.func, node.aggregated, names);
  if (FunctionNode.is(node)) return heldByCall(node.func, node.arguments, names);
  if (RawNode.is(node)) return heldByRaw(node, names);
  if (JSONReferenceNode.is(node))
    return isJsonStep(node) && heldBy(node.reference, names) ? new Json() : undefined;
  return computedFrom(firstHeld(integerOperandsOf(node), names));
}

const firstHeld = (nodes: readonly OperationNode[], names: Names) =>
  nodes.map((each) => heldBy(each, names)).find(Boolean);

/** What an expression computes an integer from. Empty for any other expression. */
function integerOperandsOf(node: OperationNode): OperationNode[] {
  if (CastNode.is(node) && INTEGER_TYPES.test(typeNameOf(node))) return [node.expression];
  if (UnaryOperationNode.is(node) && operatorOf(node) === '-') return [node.operand];
  if (BinaryOperationNode.is(node) && ARITHMETIC.has(operatorOf(node)))
    return [node.leftOperand, node.rightOperand];
  return [];
}

/** Without brackets, or the raw SQL that only wraps `sql.ref` and `sql.val`. */
export function bare(node: OperationNode): OperationNode {
  if (ParensNode.is(node)) return bare(node.node);
  const isWrapper =
    RawNode.is(node) && node.parameters.length === 1 && node.sqlFragments.join('').trim() === '';
  return isWrapper ? bare(node.parameters[0] as OperationNode) : node;
}

export function columnIn(node: OperationNode, names: Names) {
  const [column, table] = ReferenceNode.is(node) ? [node.column, node.table] : [node];
  if (!ColumnNode.is(column)) return undefined;
  const { name } = column.column;
  return { name, source: names.sourceWith(name, table?.table.identifier.name) };
}

export const operatorOf = ({ operator }: { operator: OperationNode }): string =>
  (operator as Partial<OperatorNode>).operator ?? '';

export const resultsOf = (node: CaseNode) =>
  [...(node.when ?? []).map(({ result }) => result), node.else].filter((each) => each !== undefined);

const typeNameOf = ({ dataType }: CastNode) =>
  RawNode.is(dataType) ? dataType.sqlFragments.join('') : (dataType as DataTypeNode).dataType;

/** `->>` gives text. */
function isJsonStep({ traversal }: JSONReferenceNode): boolean {
  const operator = 'operator' in traversal ? traversal.operator : traversal.inOperator;
  return operator?.operator === '->';
}

export const isInteger = (held: Held) =>
  held === COMPUTED || (isKey(held) && held.spec.type === 'integer' && !held.facts.isText);

const computedFrom = (held: Held) => (isInteger(held) ? COMPUTED : undefined);

function heldByCall(name: string, args: readonly OperationNode[], names: Names): Held {
  const table = args[0] && TableNode.is(args[0]) ? args[0].table : undefined;
  if (table && JSON_OF_VALUES.test(name))
    return jsonOfNamed(table.identifier.name, table.schema?.name, names);
  if (JSON_OF_PAIRS.test(name)) return jsonOfPairs(args, names);
  const all = args.map((each) => heldBy(each, names));
  const held = all.find(Boolean);
  if (!held || CHOOSERS.test(name)) return held;
  if (OF_OTHER_ROWS.test(name)) return all[0];
  if (INTEGER_FUNCTIONS.test(name)) return computedFrom(held);
  return /json/i.test(name) && !SCALAR_OF_JSON.test(name) ? jsonOfValues(name, all, held) : undefined;
}

/** `held` is the first of `all` that has to do with a key. */
function jsonOfValues(name: string, all: Held[], held: Held): Held {
  const isUniform = JSON_OF_VALUES.test(name) && all.every((each) => each === held);
  if (isUniform && held instanceof Json) return held;
  return new Json(isUniform && isKey(held) ? held : undefined);
}

/** Kysely takes any name that `jsonAgg` or `toJson` is given for a table's, though it may be a column's. */
function jsonOfNamed(name: string, qualifier: string | undefined, names: Names): Held {
  const held = names.sourceWith(name, qualifier)?.shape.get(name);
  if (held) return held instanceof Json ? held : new Json(isKey(held) ? held : undefined);
  return jsonOfRows(names.named(name)?.shape);
}

/** The helpers end in a subquery, or hold one list of names and values. Of other raw SQL nothing is known. */
function heldByRaw(node: RawNode, names: Names): Held {
  const last = node.parameters.at(-1);
  if (!last || !isJsonHelper(node)) return undefined;
  if (!RawNode.is(last)) return jsonOfRows(names.shapeOfQuery(last));
  // A comma stands between each two.
  return jsonOfPairs(
    last.parameters.filter((_, at) => at % 2 === 0),
    names,
  );
}

function jsonOfPairs(pairs: readonly OperationNode[], names: Names): Held {
  const columns = pairs.flatMap((value, at) => {
    const label = at % 2 === 1 && bare(pairs[at - 1] as OperationNode);
    return label ? { name: ValueNode.is(label) ? `${label.value}` : '', held: heldBy(value, names) } : [];
  });
  return jsonOfRows(shapeOfColumns(columns));
}

/** Also for rows with no known key, since a foreign key that was not listed must not be rounded. */
const jsonOfRows = (shape: Shape | undefined) => shape && new Json(shape);
