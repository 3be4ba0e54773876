import * as orm from 'drizzle-orm';
import { npmVersion } from 'drizzle-orm/version';
import { DIALECTS, IS_VERSION_1 } from '../drizzle/open.js';
import { DECOYS, orderOf, ULIDS, undone } from './twins.js';

const HAS_SUBQUERY_FIELDS = !/^0\.4[0-4]\./.test(npmVersion);

const {
  and,
  between,
  count,
  eq,
  exists,
  gt,
  gte,
  inArray,
  lt,
  lte,
  max,
  min,
  ne,
  not,
  notBetween,
  notInArray,
  or,
  sql,
} = orm;

/** `key(kind)` makes a key column, and `ref(kind, name)` one that refers to a key. */
export function twinSchema(kind, key, ref) {
  const { table, text, integer } = DIALECTS[kind];
  const orders = table('orders', { id: key('snowflake').primaryKey(), _id: text(), total: integer() });
  const line = table('line', {
    id: key('snowflake').primaryKey(),
    order_id: ref('snowflake').references(() => orders.id),
    orderid: text(),
    total: integer(),
  });
  const tag = table('tag', { id: text().primaryKey(), order_id: text(), total: integer() });
  const doc = table('doc', { id: key('ulid').primaryKey(), total: integer() });
  const page = table('page', {
    id: key('snowflake').primaryKey(),
    doc_id: ref('ulid').references(() => doc.id),
  });
  const tables = { orders, line, tag, doc, page };
  if (IS_VERSION_1) {
    const describe = ({ one, many, ...to }) => ({
      orders: { lines: many.line() },
      line: { order: one.orders({ from: to.line.order_id, to: to.orders.id }) },
    });
    return { ...tables, relations: orm.defineRelations(tables, describe) };
  }
  return {
    ...tables,
    ofOrders: orm.relations(orders, ({ many }) => ({ lines: many(line) })),
    ofLine: orm.relations(line, ({ one }) => ({
      order: one(orders, { fields: [line.order_id], references: [orders.id] }),
    })),
  };
}

/** One generated read or write. `keyOf` gives a small key as this twin's program would hold it. */
export function drizzleCase({ db, kind, schema, keyOf, transaction }, choices) {
  const [form, pick] = [choices.form.bind(choices), choices.pick.bind(choices)];
  const { orders, line, tag, doc, page } = schema;
  const placeholders = {};
  const isPrepared = choices.below(4) === 0;
  if (isPrepared) choices.forms.add('prepared');
  function value(given) {
    if (!isPrepared) return given;
    const name = `p${Object.keys(placeholders).length}`;
    placeholders[name] = given;
    return sql.placeholder(name);
  }
  const key = () => value(keyOf(1 + choices.below(7)));
  const newKey = () => value(keyOf(20 + choices.below(9)));
  const compare = () => pick(eq, ne, lt, lte, gt, gte);
  async function run(query) {
    choices.sql = query.toSQL().sql;
    return isPrepared ? query.prepare('').execute(placeholders) : query;
  }

  /** A condition on an expression that holds a key. */
  const about = (left, other) =>
    form({
      comparison: () => compare()(left, key()),
      in: () => pick(inArray, notInArray)(left, [key(), key()]),
      between: () => pick(between, notBetween)(left, key(), key()),
      template: () => pick(sql`${left} > ${key()}`, sql`${key()} >= ${left}`),
      tuple: () => sql`(${left}, ${other}) > (${key()}, ${key()})`,
    });

  const condition = (table, depth = 0) =>
    form({
      key: () => about(table.id, table.order_id ?? table.id),
      mapWith: () =>
        about(sql`coalesce(${table.order_id ?? table.id}, ${table.id})`.mapWith(table.id), table.id),
      decoy: () => compare()(table.orderid ?? table._id, value(pick(...DECOYS))),
      subquery: () =>
        inArray(
          table.total,
          db
            .select({ total: line.total })
            .from(line)
            .groupBy(line.total)
            .having(about(max(line.id), min(line.id))),
        ),
      exists: () =>
        exists(
          db
            .select({ total: tag.total })
            .from(tag)
            .where(and(eq(tag.total, table.total), about(table.id, table.id))),
        ),
      logic: depth === 0 && (() => not(pick(and, or)(condition(table, 1), condition(table, 1)))),
    });

  const ofText = (column) =>
    pick(true, false)
      ? compare()(column, value(pick(...ULIDS)))
      : inArray(column, [value(pick(...ULIDS)), pick(...ULIDS)]);
  const sorted = (rows) =>
    rows.toSorted((a, b) => a.total - b.total || (orderOf(a.id ?? 0) < orderOf(b.id ?? 0) ? -1 : 1));
  const byId = ({ id }) => orm.asc(id);
  const filter = (build) => (IS_VERSION_1 ? { RAW: build } : build);
  const ends = () =>
    db
      .select({ total: line.total, last: max(line.id).as('last'), n: count().as('n') })
      .from(line)
      .groupBy(line.total);

  const reads = {
    select: () => run(db.select().from(orders).where(condition(orders)).orderBy(orders.id)),
    'renamed and nested': () =>
      run(
        db
          .select({ id: orders._id, inner: { key: orders.id } })
          .from(orders)
          .where(condition(orders))
          .orderBy(orm.desc(orders.id)),
      ),
    distinct: () =>
      run(db.selectDistinct({ id: line.order_id }).from(line).where(condition(line)).orderBy(line.order_id)),
    join: () =>
      run(
        db
          .select()
          .from(orders)
          [pick('innerJoin', 'leftJoin')](line, and(eq(line.order_id, orders.id), condition(line)))
          .orderBy(orders.id, line.id),
      ),
    'join of decoys': () =>
      run(db.select().from(tag).innerJoin(orders, eq(tag.total, orders.total)).orderBy(tag.id, orders.id)),
    having: () =>
      run(
        ends()
          .having(({ last }) =>
            about(kind === 'postgres' ? max(line.id) : pick(last, min(line.id)), min(line.id)),
          )
          .orderBy(line.total),
      ),
    'derived table': () => {
      const inner = ends().as('d');
      return run(db.select().from(inner).where(about(inner.last, inner.last)).orderBy(inner.total));
    },
    WITH: () => {
      const inner = db.$with('d').as(ends());
      return run(
        db.with(inner).select().from(inner).where(about(inner.last, inner.last)).orderBy(inner.total),
      );
    },
    'set operation': () => {
      const part = (table, id) => db.select({ id, total: table.total }).from(table).where(condition(table));
      return run(
        part(orders, orders.id)[pick('union', 'unionAll', 'intersect', 'except')](part(line, line.order_id)),
      ).then(sorted);
    },
    relational: () => {
      const lines = {
        orderBy: byId,
        limit: 5,
        with: { order: true },
        where: filter((each) => about(each.id, each.order_id)),
      };
      return run(
        db.query.orders.findMany({
          orderBy: byId,
          with: { lines },
          where: filter((each) => about(each.id, each.id)),
        }),
      );
    },
    extras: () => {
      // On Drizzle 1.0, a related row's extra must be cast, or it is refused as rounded.
      const text = sql.raw(kind === 'mysql' ? 'char' : 'text');
      const same = ({ id }) => (IS_VERSION_1 ? sql`cast(${id} as ${text})` : sql`${id}`).mapWith(line.id);
      const extras = IS_VERSION_1 ? { raw_same: same } : (each) => ({ raw_same: same(each).as('raw_same') });
      return run(
        db.query.orders.findMany({ orderBy: byId, with: { lines: { orderBy: byId, limit: 5, extras } } }),
      );
    },
    'subquery as a field':
      HAS_SUBQUERY_FIELDS &&
      (() => {
        const last = db
          .select({ last: max(line.id).as('last') })
          .from(line)
          .where(condition(line))
          .as('key');
        return run(db.select({ id: orders.id, last }).from(orders).orderBy(orders.id));
      }),
    'builder read raw':
      kind === 'sqlite' &&
      !isPrepared &&
      (async () => ({
        raw_rows: await db.all(
          db
            .select({ id: orders.id, total: orders.total })
            .from(orders)
            .where(condition(orders))
            .orderBy(orders.id),
        ),
      })),
    'text key': () => run(db.select().from(doc).where(ofText(doc.id)).orderBy(doc.total)),
    'text foreign key': () => run(db.select().from(page).where(ofText(page.doc_id)).orderBy(page.id)),
  };

  const returning = (query) =>
    kind === 'mysql' || pick(true, false) ? run(query).then(() => []) : run(query.returning()).then(sorted);
  const row = (id) => ({ id, order_id: pick(key(), value(null)), orderid: pick(...DECOYS), total: 105 });
  const writes = (tx) => ({
    insert: () => returning(tx.insert(line).values([row(newKey()), { id: keyOf(30) }])),
    upsert: () =>
      returning(DIALECTS[kind].upsert(tx.insert(line).values(row(key())), line.id, { order_id: keyOf(3) })),
    update: () =>
      returning(
        tx
          .update(line)
          .set({ order_id: keyOf(5), orderid: pick(...DECOYS) })
          .where(about(line.id, line.order_id)),
      ),
    delete: () => returning(tx.delete(orders).where(condition(orders))),
    'upsert by a text key': () =>
      run(
        DIALECTS[kind].upsert(tx.insert(doc).values({ id: value(pick(...ULIDS)) }), doc.id, { total: 109 }),
      ).then(() => []),
    'update from another table':
      kind !== 'mysql' &&
      (() =>
        run(
          tx
            .update(orders)
            .set({ _id: pick(...DECOYS) })
            .from(line)
            .where(and(eq(line.order_id, orders.id), about(line.id, orders.id))),
        ).then(() => [])),
    'delete by a text key': () => returning(tx.delete(page).where(ofText(page.doc_id))),
    'update by a text key': () =>
      run(tx.update(doc).set({ total: 109 }).where(ofText(doc.id))).then(() => []),
    'write of a text foreign key': () =>
      returning(
        pick(true, false)
          ? tx.insert(page).values({ id: newKey(), doc_id: value(pick(...ULIDS)) })
          : tx.update(page).set({ doc_id: pick(...ULIDS) }),
      ),
  });

  if (choices.below(4) > 0) return form(reads);
  return undone(transaction, async (tx) => {
    const result = await form(writes(tx));
    const tables = [];
    for (const table of [orders, line, doc, page])
      tables.push(await tx.select().from(table).orderBy(table.id));
    return { result, tables };
  });
}
