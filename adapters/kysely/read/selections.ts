// What a query selects besides, or instead, so that its rows can be read exactly.
import {
  AliasNode,
  CastNode,
  ColumnNode,
  IdentifierNode,
  type OperationNode,
  ParensNode,
  RawNode,
  ReferenceNode,
  SelectionNode,
  SelectQueryNode,
  TableNode,
} from 'kysely';
import type { SqlDialect } from '../../stores/index.js';
import { type AnyQuery, nameOf, type QueryScope, type Source } from './query-scope.js';
import { hasColumn, Json } from './shape.js';

/** Begins the name under which a key is selected a second time. */
export const WITNESS = 'keyflake:';

export function withExactSelections<Query extends OperationNode>(
  node: Query,
  scope: QueryScope,
  dialect: SqlDialect | undefined,
): Query {
  const { selections, query } = scope;
  const isOneTable = !query.joins && (query.from?.froms.length ?? 0) <= 1;
  if (selections.length === 0 || (dialect === 'sqlite' && (isOneTable || query.returning))) return node;
  const shape = scope.result();
  // Drivers parse JSON, and round the keys in it. On SQLite it is text already.
  const isParsed = (name: string) => dialect !== 'sqlite' && shape.get(name) instanceof Json;
  const asText = (value: OperationNode, name: string) =>
    aliased(CastNode.create(value, RawNode.createWithSql(dialect === 'mysql' ? 'char' : 'text')), name);

  function castEach(part: OperationNode): OperationNode {
    if (ParensNode.is(part)) return ParensNode.create(castEach(part.node));
    const { selections: own, returning, setOperations } = part as AnyQuery;
    const cast = (selected: SelectionNode, at: number) => {
      const { selection } = selected;
      const isJson = isParsed(
        shape.columns && query.setOperations ? (shape.columns[at]?.name ?? '') : nameOf(selection),
      );
      return isJson
        ? asText(AliasNode.is(selection) ? selection.node : selection, nameOf(selection))
        : selected;
    };
    if (returning)
      return {
        ...part,
        returning: { ...returning, selections: [...returning.selections.map(cast), ...added] },
      } as OperationNode;
    if (!SelectQueryNode.is(part)) return part;
    const parts = setOperations?.map((each) => ({ ...each, expression: castEach(each.expression) }));
    return {
      ...part,
      selections: [...(own ?? []).map(cast), ...added],
      setOperations: parts,
    } as OperationNode;
  }

  const starred = query.setOperations ? [] : selections.flatMap((each) => scope.starredBy(each) ?? []);
  const added = starred.flatMap((source, at) =>
    source.shape.keyNames().flatMap((name) => {
      const later = starred.slice(at + 1);
      const isReplaced =
        shape.get(name) !== source.shape.get(name) || later.some((each) => hasColumn(each.shape, name));
      if (isReplaced || !source.name) return [];
      if (isParsed(name)) return asText(columnOf(source, name), name);
      // A later table may have a column of this name, which would take the key's place in the row.
      return later.some((each) => !each.shape.columns) ? aliased(columnOf(source, name), WITNESS + name) : [];
    }),
  );
  return added.length > 0 || shape.keyNames().some(isParsed) ? (castEach(node) as Query) : node;
}

const aliased = (value: OperationNode, name: string) =>
  SelectionNode.create(AliasNode.create(value, IdentifierNode.create(name)));

const columnOf = (source: Source, name: string) =>
  ReferenceNode.create(ColumnNode.create(name), TableNode.create(source.name));
