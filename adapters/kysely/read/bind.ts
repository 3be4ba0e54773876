// A value that meets a key must reach the database as a key. MySQL compares text with an integer as doubles,
// and SQLite puts any text above any integer, unless the integer is a stored column.

import {
  AliasNode,
  AndNode,
  BinaryOperationNode,
  CaseNode,
  CastNode,
  DataTypeNode,
  FunctionNode,
  type OperationNode,
  ParensNode,
  PrimitiveValueListNode,
  RawNode,
  SelectQueryNode,
  TupleNode,
  ValueListNode,
  ValueNode,
} from 'kysely';
import { isRounded } from '../../../src/input/integer-id.js';
import { KeyCodec, KeyflakeError, keySpec, storedSpelling } from '../../kit/index.js';
import type { SqlDialect } from '../../stores/index.js';
import {
  ARITHMETIC,
  bare,
  CHOOSERS,
  columnIn,
  heldBy,
  isInteger,
  type Names,
  operatorOf,
} from './expressions.js';
import { COMPUTED, type Held, isKey } from './shape.js';

/** What a value is compared with: one expression, or a row of them. */
export type Counterpart = Single | Counterpart[];

interface Single {
  held: Held;
  /** It is a stored column, whose type the database gives to the value. */
  isStored?: boolean;
}

const ANY_INTEGER = new KeyCodec(keySpec('snowflake', 'A key'), { as: 'bigint' }, 'A key');
const INTEGER = DataTypeNode.create('integer');

export function counterpartOf(given: OperationNode, names: Names): Counterpart {
  const node = bare(given);
  if (TupleNode.is(node)) return node.values.map((each) => ({ held: heldBy(each, names) }));
  const columns = SelectQueryNode.is(node) ? names.shapeOfQuery(node).columns : undefined;
  if (columns && columns.length > 1) return columns;
  const column = columnIn(node, names);
  if (column) return { held: column.source?.shape.get(column.name), isStored: column.source?.isTable };
  if (ValueListNode.is(node)) return { held: node.values.map((each) => heldBy(each, names)).find(Boolean) };
  return {
    held: AndNode.is(node) ? (heldBy(node.left, names) ?? heldBy(node.right, names)) : heldBy(node, names),
  };
}

/** The expression, with each value in it as its counterpart needs it. */
export function bind(node: OperationNode, to: Counterpart, dialect: SqlDialect | undefined): OperationNode {
  if (!Array.isArray(to) && !isKey(to.held) && to.held !== COMPUTED) return node;
  if (ValueNode.is(node)) return Array.isArray(to) ? node : bindValue(node, to, dialect);
  const each = (part: OperationNode) => bind(part, to, dialect);
  if (ValueListNode.is(node)) return ValueListNode.create(node.values.map(each));
  if (ParensNode.is(node)) return ParensNode.create(each(node.node));
  if (AndNode.is(node)) return bindRange(node, to, dialect);
  if (RawNode.is(node)) return bindWrapped(node, each);
  if (SelectQueryNode.is(node)) return bindSelections(node, [to].flat(), dialect);
  return Array.isArray(to) ? bindTuple(node, to, dialect) : bindInside(node, to, dialect);
}

/** The ends of a range need not be keys. */
function bindRange(node: AndNode, to: Counterpart, dialect: SqlDialect | undefined): OperationNode {
  const end = Array.isArray(to) ? to : { held: to.held };
  return AndNode.create(bind(node.left, end, dialect), bind(node.right, end, dialect));
}

/** Raw SQL is the user's own, unless it only wraps a value. */
function bindWrapped(node: RawNode, each: (part: OperationNode) => OperationNode): OperationNode {
  return bare(node) === node ? node : RawNode.create(node.sqlFragments, node.parameters.map(each));
}

function bindTuple(node: OperationNode, to: Counterpart[], dialect: SqlDialect | undefined): OperationNode {
  if (!TupleNode.is(node)) return node;
  return TupleNode.create(node.values.map((part, at) => bind(part, to[at] ?? [], dialect)));
}

/** For an expression whose value comes from the values in it. */
function bindInside(node: OperationNode, to: Single, dialect: SqlDialect | undefined): OperationNode {
  if (PrimitiveValueListNode.is(node))
    return ValueListNode.create(node.values.map((value) => bindValue(ValueNode.create(value), to, dialect)));
  const inside = (part: OperationNode, held = to.held) => bind(part, { held }, dialect);
  if (FunctionNode.is(node) && CHOOSERS.test(node.func))
    return FunctionNode.create(
      node.func,
      node.arguments.map((part) => inside(part)),
    );
  if (CaseNode.is(node)) return bindResults(node, inside);
  if (!isInteger(to.held)) return node;
  if (CastNode.is(node)) return CastNode.create(inside(node.expression, COMPUTED), node.dataType);
  if (!BinaryOperationNode.is(node) || !ARITHMETIC.has(operatorOf(node)) || operatorOf(node) === '/')
    return node;
  return BinaryOperationNode.create(
    inside(node.leftOperand, COMPUTED),
    node.operator,
    inside(node.rightOperand, COMPUTED),
  );
}

function bindValue(
  node: ValueNode,
  { held, isStored }: Single,
  dialect: SqlDialect | undefined,
): OperationNode {
  const { value, immediate } = node;
  if (value === null || value === undefined || (held === COMPUTED && !isWhole(value, dialect))) return node;
  const codec = isKey(held) ? held : ANY_INTEGER;
  if (!isStored && !Array.isArray(value) && isNoKey(codec, value)) return node;
  // PostgreSQL's `any` takes an array.
  if (Array.isArray(value))
    return ValueNode.create(value.map((each) => each && codec.toStored(each, dialect)));
  const lookUp = isKey(held) && dialect && storedSpelling(held, held.facts, value, dialect);
  if (lookUp) return RawNode.createWithSql(lookUp);
  if (immediate && !codec.form.isBinary) return literalOf(value, codec, held, dialect);
  const key = codec.toStored(value, dialect);
  const parameter = key === value ? node : ValueNode.create(key);
  // Not as a bigint, which some SQLite drivers do not take.
  return dialect === 'sqlite' && !isStored && isInteger(held)
    ? CastNode.create(parameter, INTEGER)
    : parameter;
}

function literalOf(
  value: unknown,
  codec: KeyCodec,
  held: Held,
  dialect: SqlDialect | undefined,
): OperationNode {
  // Kysely 0.28.0 would put a bigint in quotes.
  if (isInteger(held)) return RawNode.createWithSql(`${codec.parseStored(value)}`);
  return ValueNode.createImmediate(codec.toParameter(value, dialect));
}

/** Such as the `'none'` of a `coalesce`. A rounded key is still refused. */
function isNoKey(codec: KeyCodec, value: unknown): boolean {
  try {
    codec.parseStored(value);
    return false;
  } catch (error) {
    if (error instanceof KeyflakeError && error.code === 'INVALID_ID') return true;
    throw error;
  }
}

/** Beside a sum of keys, a fraction is meant as it is. So is a small number, but SQLite's drivers bind it as a real. */
function isWhole(value: unknown, dialect: SqlDialect | undefined): boolean {
  if (typeof value === 'string') return /^\s*-?\d{1,19}\s*$/.test(value);
  return dialect === 'sqlite' ? Number.isInteger(value) : isRounded(value);
}

export function bindResults(node: CaseNode, each: (result: OperationNode) => OperationNode): CaseNode {
  const when = node.when?.map((branch) => ({ ...branch, result: branch.result && each(branch.result) }));
  return { ...node, when, else: node.else && each(node.else) };
}

/** For a subquery or a part of a union that selects values. */
export function bindSelections(
  node: SelectQueryNode,
  to: Counterpart[],
  dialect: SqlDialect | undefined,
): SelectQueryNode {
  const selections = node.selections?.map((selected, at) => {
    const { selection } = selected;
    const { held } = { held: undefined, ...to[at] };
    if (!AliasNode.is(selection)) return selected;
    return {
      ...selected,
      selection: AliasNode.create(bind(selection.node, { held }, dialect), selection.alias),
    };
  });
  return { ...node, selections };
}
