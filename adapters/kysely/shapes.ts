import {
  AggregateFunctionNode,
  AliasNode,
  ColumnNode,
  type DeleteQueryNode,
  FunctionNode,
  IdentifierNode,
  type InsertQueryNode,
  type OperationNode,
  RawNode,
  ReferenceNode,
  SelectAllNode,
  SelectQueryNode,
  TableNode,
  type UpdateQueryNode,
  ValueNode,
} from 'kysely';
import { KeyField } from '../kit/index.js';
import { fold, type TableMap } from './table-map.js';

/** Where rows hold keys, by folded name. An inner shape is that of rows inside JSON. */
export type Shape = Map<string, KeyField | Shape>;

type AnyQuery = Partial<
  Omit<SelectQueryNode, 'kind'> &
    Pick<InsertQueryNode, 'into' | 'returning'> &
    Pick<UpdateQueryNode, 'table'> &
    Pick<DeleteQueryNode, 'using'>
>;

const nameOf = ({ alias }: AliasNode) => (IdentifierNode.is(alias) ? fold(alias.name) : '');
/** How Kysely's JSON helpers begin and end, with `?` for what is put into them. */
const JSON_HELPER = /^(json_(build_)?object\(\?\)|\(select [a-z_(]*json.* from \? as (agg|obj)\))$/;
const KEEPS_ITS_TYPE = new Set(['min', 'max', 'coalesce']);

/** The tables that one query can name, and through them which of its expressions are keys. */
export class Names {
  private readonly sources = new Map<string, Shape>();
  private readonly common = new Map<string, Shape>();
  private readonly query: AnyQuery;

  constructor(
    private readonly map: TableMap,
    node: OperationNode,
    private readonly outer?: Names,
  ) {
    const query = node as AnyQuery;
    this.query = query;
    for (const { name, expression } of query.with?.expressions ?? []) {
      // A list of column names would rename them; its keys are then left as they come.
      const shape = name.columns ? new Map() : new Names(map, expression, this).result();
      this.common.set(fold(name.table.table.identifier.name), shape);
    }
    const joined = (query.joins ?? []).map(({ table }) => table);
    for (const source of [
      query.into,
      query.table,
      ...(query.from?.froms ?? []),
      ...(query.using?.tables ?? []),
      ...joined,
    ]) {
      if (source && AliasNode.is(source)) this.sources.set(nameOf(source), this.shapeOfSource(source.node));
      else if (source && TableNode.is(source))
        this.sources.set(fold(source.table.identifier.name), this.shapeOfSource(source));
    }
  }

  /** The shape of the query's rows. */
  result(): Shape {
    const shape: Shape = new Map();
    for (const { selection } of this.query.selections ?? this.query.returning?.selections ?? []) {
      const isAll =
        SelectAllNode.is(selection) || (ReferenceNode.is(selection) && SelectAllNode.is(selection.column));
      if (isAll) {
        for (const source of this.sourcesFor(selection))
          for (const [name, each] of source) shape.set(name, each);
        continue;
      }
      const name = AliasNode.is(selection) ? nameOf(selection) : columnOf(selection);
      const held = this.resolve(AliasNode.is(selection) ? selection.node : selection);
      if (held) shape.set(name, held);
      else shape.delete(name);
    }
    return shape;
  }

  /** What an expression holds, if keys. */
  resolve(node: OperationNode): KeyField | Shape | undefined {
    if (ReferenceNode.is(node) || ColumnNode.is(node)) {
      const sources = this.sourcesFor(node);
      const isOuters = ReferenceNode.is(node) && node.table && sources.length === 0;
      return isOuters
        ? this.outer?.resolve(node)
        : sources.map((each) => each.get(columnOf(node))).find(Boolean);
    }
    if (SelectQueryNode.is(node)) return [...new Names(this.map, node, this).result().values()][0];
    if (RawNode.is(node))
      return JSON_HELPER.test(node.sqlFragments.join('?')) ? this.shapeOfJson(node) : undefined;
    if (!AggregateFunctionNode.is(node) && !FunctionNode.is(node)) return undefined;
    const [first] = AggregateFunctionNode.is(node) ? node.aggregated : node.arguments;
    if (first && /^(json_agg|to_json)$/.test(node.func) && TableNode.is(first))
      return this.sources.get(fold(first.table.identifier.name));
    return first && KEEPS_ITS_TYPE.has(node.func) ? this.resolve(first) : undefined;
  }

  /** The helpers end in a subquery, or hold one list of names and values. */
  private shapeOfJson({ parameters }: RawNode): Shape {
    const last = parameters.at(-1);
    if (last && SelectQueryNode.is(last)) return new Names(this.map, last, this).result();
    // A comma stands between each two.
    const pairs = last && RawNode.is(last) ? last.parameters.filter((_, at) => at % 2 === 0) : [];
    const shape: Shape = new Map();
    pairs.forEach((value, at) => {
      const label = pairs[at - 1];
      const name = label && RawNode.is(label) ? label.parameters[0] : label;
      const held = at % 2 === 1 && this.resolve(value);
      if (held && name && ValueNode.is(name)) shape.set(fold(`${name.value}`), held);
    });
    return shape;
  }

  private sourcesFor(node: OperationNode): Shape[] {
    const table = ReferenceNode.is(node) ? node.table?.table.identifier.name : undefined;
    return table === undefined ? [...this.sources.values()] : [this.sources.get(fold(table)) ?? []].flat();
  }

  private shapeOfSource(node: OperationNode): Shape {
    if (!TableNode.is(node))
      return SelectQueryNode.is(node) ? new Names(this.map, node, this).result() : new Map();
    const { identifier, schema } = node.table;
    return (
      this.commonTable(fold(identifier.name)) ??
      this.map.find(identifier.name, schema?.name)?.columns ??
      new Map()
    );
  }

  private commonTable(name: string): Shape | undefined {
    return this.common.get(name) ?? this.outer?.commonTable(name);
  }
}

export const isKey = (held: KeyField | Shape | undefined): held is KeyField => held instanceof KeyField;

function columnOf(node: OperationNode): string {
  const column = ReferenceNode.is(node) ? node.column : node;
  return ColumnNode.is(column) ? fold(column.column.name) : '';
}
