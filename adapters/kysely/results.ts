import {
  AliasNode,
  CastNode,
  IdentifierNode,
  type InsertQueryNode,
  type OperationNode,
  RawNode,
  type RootOperationNode,
  SelectionNode,
  type SelectQueryNode,
} from 'kysely';
import { type KeyField, KeyflakeError } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { isKey, type Shape } from './shapes.js';
import { fold } from './table-map.js';

type Row = Record<string, unknown>;

const JSON_TOKEN = /"(?:[^"\\]|\\.)*"|-?\d+(?:\.\d+)?(?:e[+-]?\d+)?/gi;

/** Drivers parse JSON, and round the keys in it. So where it holds some, it is read as text and parsed here. */
export function withJsonAsText<Node extends RootOperationNode>(
  node: Node,
  shape: Shape,
  dialect: SqlDialect | undefined,
): Node {
  if (dialect !== 'postgres' && dialect !== 'mysql') return node;
  const cast = (selected: SelectionNode): SelectionNode => {
    const { selection } = selected;
    const label = AliasNode.is(selection) ? selection.alias : nameIn(selection);
    const held = label && IdentifierNode.is(label) ? shape.get(fold(label.name)) : undefined;
    if (!label || !held || isKey(held)) return selected;
    const type = RawNode.createWithSql(dialect === 'mysql' ? 'char' : 'text');
    return SelectionNode.create(
      AliasNode.create(CastNode.create(AliasNode.is(selection) ? selection.node : selection, type), label),
    );
  };
  const { selections, returning } = node as Partial<
    Pick<SelectQueryNode, 'selections'> & Pick<InsertQueryNode, 'returning'>
  >;
  if (selections) return { ...node, selections: selections.map(cast) };
  return returning
    ? { ...node, returning: { ...returning, selections: returning.selections.map(cast) } }
    : node;
}

/** The name of a plain column, with or without its table. */
function nameIn(node: OperationNode | undefined): OperationNode | undefined {
  return !node || IdentifierNode.is(node) ? node : nameIn((node as { column?: OperationNode }).column);
}

/** Gives each key of a row its own type. On SQLite, JSON stays text, as Kysely leaves it. */
export function readKeys(row: Row, shape: Shape, dialect: SqlDialect | undefined): void {
  for (const name in row) {
    const [value, held] = [row[name], shape.get(fold(name))];
    if (!held || value === null) continue;
    if (isKey(held)) row[name] = asKey(held, value);
    else if (dialect !== 'sqlite' || typeof value !== 'string') row[name] = readJson(value, held);
    else
      row[name] = JSON.stringify(readJson(value, held), (_, each) =>
        typeof each === 'bigint' ? `${each}` : each,
      );
  }
}

function readJson(given: unknown, shape: Shape): unknown {
  const value: unknown =
    typeof given === 'string' ? JSON.parse(given.replace(JSON_TOKEN, quoteIfRounded)) : given;
  for (const row of [value].flat())
    if (typeof row === 'object' && row !== null) readKeys(row as Row, shape, undefined);
  return value;
}

const quoteIfRounded = (token: string) =>
  /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token;

/** In a join, `selectAll` may have put another table's column under the same name. */
function asKey(field: KeyField, value: unknown): unknown {
  try {
    return field.format(field.parseStored(value));
  } catch (error) {
    if (error instanceof KeyflakeError && error.code === 'INVALID_ID') return value;
    throw error;
  }
}
