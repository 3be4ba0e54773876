// Which table each name in a query stands for.
import {
  AliasNode,
  ColumnNode,
  type CommonTableExpressionNode,
  type DeleteQueryNode,
  IdentifierNode,
  type InsertQueryNode,
  type JoinNode,
  ListNode,
  type OperationNode,
  ParensNode,
  QueryNode,
  ReferenceNode,
  SelectAllNode,
  type SelectionNode,
  type SelectQueryNode,
  TableNode,
  type UpdateQueryNode,
} from 'kysely';
import type { TableMap } from '../declare/table-map.js';
import { heldBy } from './expressions.js';
import { type Held, hasColumn, joinShapes, NO_KEYS, type Shape, shapeOfColumns } from './shape.js';

export type AnyQuery = Partial<
  Omit<SelectQueryNode, 'kind'> & Pick<InsertQueryNode, 'returning'> & Pick<UpdateQueryNode, 'table'>
> & { kind: string; into?: OperationNode; using?: DeleteQueryNode['using'] | JoinNode };

/** A table or a subquery that a query reads or writes. */
export interface Source {
  name: string;
  shape: Shape;
  /** Its columns are stored ones, whose type the database gives to what they are compared with. */
  isTable: boolean;
}

/** The tables that one query can name. */
export class QueryScope {
  readonly query: AnyQuery;
  /** The WITH queries that cannot be named just now, since they are being read. */
  private hidden?: CommonTableExpressionNode[];
  private known?: Source[];

  constructor(
    private readonly map: TableMap,
    node: OperationNode,
    private readonly outer?: QueryScope,
  ) {
    this.query = node;
  }

  /** The table that is written comes first. */
  get sources(): Source[] {
    if (this.known) return this.known;
    const { into, table, from, using, joins } = this.query;
    const sources: Source[] = [];
    // A lateral subquery may name the sources before it.
    this.known = sources;
    const target = into ?? table;
    if (target)
      for (const each of ListNode.is(target) ? target.items : [target]) sources.push(this.sourceOf(each));
    if (from) for (const each of from.froms) sources.push(this.sourceOf(each));
    if (using)
      for (const each of 'tables' in using ? using.tables : [using.table]) sources.push(this.sourceOf(each));
    if (joins) for (const each of joins) sources.push(this.sourceOf(each.table));
    return sources;
  }

  inner(node: OperationNode): QueryScope {
    return new QueryScope(this.map, node, this);
  }

  /** The source that is certain to have this column. A bare name may be an inner table's, unless all their columns are known. */
  sourceWith(column: string, table?: string): Source | undefined {
    if (table !== undefined) return this.named(table);
    const { sources } = this;
    const found = sources.find(({ shape }) => hasColumn(shape, column));
    return (
      found ?? (sources.every(({ shape }) => shape.columns) ? this.outer?.sourceWith(column) : undefined)
    );
  }

  named(table: string): Source | undefined {
    const { sources } = this;
    const found =
      sources.find(({ name }) => name === table) ??
      sources.find(({ name }) => name.toLowerCase() === table.toLowerCase());
    const isNewRow = table === 'excluded' && this.query.kind === 'InsertQueryNode';
    if (found || !isNewRow) return found ?? this.outer?.named(table);
    return { ...(sources[0] as Source), isTable: false };
  }

  mergeTarget(): OperationNode | undefined {
    return this.query.into ?? this.outer?.mergeTarget();
  }

  get selections(): readonly SelectionNode[] {
    return this.query.selections ?? this.query.returning?.selections ?? [];
  }

  /** The shape of the query's rows. A union has that of its first part, with the keys of any. */
  result(): Shape {
    const parts: Shape[] = [];
    for (const selected of this.selections) parts.push(...this.shapesOf(selected));
    const own = joinShapes(parts);
    const others = this.query.setOperations?.map(({ expression }) => this.shapeOfQuery(expression).columns);
    if (!others || !own.columns) return own;
    const inOthers = (at: number) => others.map((columns) => columns?.[at]?.held).find(Boolean);
    const isValue = (at: number) =>
      (this.selections[at]?.selection as Partial<AliasNode> | undefined)?.node?.kind === 'ValueNode';
    return shapeOfColumns(
      own.columns.map(({ name, held }, at) => ({
        name,
        held: held ?? (isValue(at) ? inOthers(at) : undefined),
      })),
    );
  }

  /** The sources that a selection stands for, if it is a `*`. */
  starredBy({ selection }: SelectionNode): Source[] | undefined {
    if (SelectAllNode.is(selection)) return this.sources;
    if (!ReferenceNode.is(selection) || !SelectAllNode.is(selection.column)) return undefined;
    return selection.table ? [this.named(selection.table.table.identifier.name) ?? []].flat() : this.sources;
  }

  shapeOfQuery(node: OperationNode): Shape {
    if (ParensNode.is(node)) return this.shapeOfQuery(node.node);
    return QueryNode.is(node) ? this.inner(node).result() : NO_KEYS;
  }

  private shapesOf(selected: SelectionNode): Shape[] {
    const starred = this.starredBy(selected);
    if (starred) return starred.map(({ shape }) => shape);
    const { selection } = selected;
    const held: Held = heldBy(AliasNode.is(selection) ? selection.node : selection, this);
    return [shapeOfColumns([{ name: nameOf(selection), held }])];
  }

  private sourceOf(node: OperationNode): Source {
    if (AliasNode.is(node)) return Object.assign(this.sourceOf(node.node), { name: nameOf(node) });
    if (!TableNode.is(node)) return { name: '', shape: this.shapeOfQuery(node), isTable: false };
    const {
      identifier: { name },
      schema,
    } = node.table;
    const common = schema ? undefined : this.commonTable(name);
    return { name, shape: common ?? this.map.find(name, schema?.name)?.shape ?? NO_KEYS, isTable: !common };
  }

  private commonTable(name: string): Shape | undefined {
    const common = this.query.with?.expressions.find(
      (each) => each.name.table.table.identifier.name === name && !this.hidden?.includes(each),
    );
    if (!common) return this.outer?.commonTable(name);
    const shape = this.hiding(common, () => this.shapeOfQuery(common.expression));
    const names = common.name.columns?.map(nameOf);
    return names
      ? shapeOfColumns(names.map((each, at) => ({ name: each, held: shape.columns?.[at]?.held })))
      : shape;
  }

  /** Inside a WITH query, its own name and those after it mean tables. */
  hiding<T>(common: CommonTableExpressionNode, read: () => T): T {
    const { hidden, known } = this;
    const all = this.query.with?.expressions ?? [];
    this.hidden = all.slice(all.indexOf(common));
    // Nor can it name the tables of the main query.
    this.known = [];
    try {
      return read();
    } finally {
      this.hidden = hidden;
      this.known = known;
    }
  }
}

/** Gives the scope of a whole statement. The latest is kept, since it is asked for as that is compiled, and again for its rows. */
export function scopesIn(map: TableMap): (statement: OperationNode) => QueryScope {
  let latest: QueryScope | undefined;
  return (statement) => {
    // A statement of the schema has parts with the names of a query's.
    if (latest?.query !== statement)
      latest = new QueryScope(map, QueryNode.is(statement) ? statement : { kind: 'RawNode' });
    return latest;
  };
}

/** The name that a column or an alias has in a row. */
export function nameOf(node: OperationNode): string {
  if (IdentifierNode.is(node)) return node.name;
  if (AliasNode.is(node)) return nameOf(node.alias);
  return ReferenceNode.is(node) || ColumnNode.is(node) ? nameOf(node.column) : '';
}
