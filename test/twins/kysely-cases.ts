import { sql } from 'kysely';
import * as mysql from 'kysely/helpers/mysql';
import * as postgres from 'kysely/helpers/postgres';
import * as sqlite from 'kysely/helpers/sqlite';
import { DECOYS, TABLES, ULIDS, undone } from './twins.js';

/** One generated read or write. `keyOf` gives a small key as this twin's program would hold it. Keys that are text have no sums. */
export function kyselyCase({ db, kind, keyOf, isText }, choices) {
  const [form, pick] = [choices.form.bind(choices), choices.pick.bind(choices)];
  const { jsonArrayFrom, jsonObjectFrom, jsonBuildObject } = { sqlite, mysql, postgres }[kind];
  const [isMysql, isPostgres, isSqlite] = ['mysql', 'postgres', 'sqlite'].map((each) => each === kind);
  const key = () => keyOf(1 + choices.below(7));
  const newKey = () => keyOf(20 + choices.below(9));
  const operator = () => pick('=', '!=', '<', '<=', '>', '>=');
  const run = (query) => {
    choices.sql = query.compile().sql;
    return query.execute();
  };
  const raw = (name) => (isSqlite ? `raw_${name}` : name);

  /** An expression that holds a key. */
  const keyed = (eb, column) =>
    form({
      column: () => eb.ref(column),
      'sql.ref': () => sql.ref(column),
      brackets: () => eb.parens(eb.ref(column)),
      coalesce: () => eb.fn.coalesce(column, eb.val(key())),
      nullif: () => eb.fn('nullif', [column, eb.val(key())]),
      greatest: () => eb.fn(isSqlite ? 'max' : 'greatest', [column, eb.val(key())]),
      'case result': () => eb.case().when(column, '>', key()).then(eb.ref(column)).else(key()).end(),
      subquery: () =>
        eb
          .selectFrom('line as s')
          .select((each) => each.fn.max('s.id').as('m'))
          .where('s.id', '<=', eb.ref(column)),
    });

  /** A condition on an expression that holds a key. */
  const about = (eb, left, other) =>
    form({
      comparison: () => eb(left, operator(), key()),
      'value on the left': () => eb(eb.val(key()), operator(), left),
      in: () => eb(left, pick('in', 'not in'), [key(), key()]),
      'in expressions': () => eb(left, 'in', [key(), other]),
      between: () => eb.between(left, key(), key()),
      tuple: () => eb(eb.refTuple(left, other), pick('<', '>', '>=', '='), eb.tuple(key(), key())),
      'in tuples': () => eb(eb.refTuple(left, other), 'in', [eb.tuple(key(), key()), eb.tuple(key(), key())]),
      arithmetic: !isText && (() => eb(eb(left, pick('+', '-'), 1), operator(), key())),
      'case value': () => eb(eb.case(left).when(key()).then(101).else(102).end(), '=', sql.lit(101)),
      literal: () => eb(left, operator(), sql.lit(key())),
      'null-safe': () =>
        eb(left, { mysql: '<=>', sqlite: 'is', postgres: 'is not distinct from' }[kind], key()),
      any: isPostgres && (() => eb(left, '=', eb.fn.any(eb.val([key(), key()])))),
    });

  const condition = (eb, table = 'orders', depth = 0) =>
    form({
      key: () => about(eb, keyed(eb, `${table}.id`), eb.ref(`${table}.id`)),
      'bare key': () =>
        about(eb, eb.ref(table === 'line' ? 'order_id' : `${table}.id`), eb.ref(`${table}.id`)),
      decoy: () => eb(table === 'line' ? 'line.orderid' : `${table}._id`, pick('=', '>'), pick(...DECOYS)),
      'value in a subquery': () =>
        eb(
          eb.val(key()),
          'in',
          eb.selectFrom('line as v').select('v.order_id').whereRef('v.total', '=', `${table}.total`),
        ),
      'inner decoy': () =>
        eb.exists(
          eb
            .selectFrom('tag')
            .select('total')
            .where('id', '=', pick(...DECOYS))
            .whereRef('tag.total', '=', `${table}.total`),
        ),
      'outer key': () =>
        eb.exists(
          eb
            .selectFrom('tag')
            .select('total')
            .where((inner) => about(inner, inner.ref(`${table}.id`), inner.ref(`${table}.id`))),
        ),
      logic:
        depth === 0 &&
        (() => eb.not(eb[pick('and', 'or')]([condition(eb, table, 1), condition(eb, table, 1)]))),
    });

  const linesOf = (eb) =>
    eb.selectFrom('line').whereRef('line.order_id', '=', 'orders.id').orderBy('line.id').limit(5);
  const json = (eb) =>
    form({
      jsonArrayFrom: () => jsonArrayFrom(linesOf(eb).select(['line.id', 'orderid', 'order_id as parent'])),
      jsonObjectFrom: () => jsonObjectFrom(linesOf(eb).select(['line.id', 'line.total']).limit(1)),
      jsonBuildObject: () => jsonBuildObject({ key: keyed(eb, 'orders.id'), id: eb.ref('orders._id') }),
      'JSON with no key': () => jsonBuildObject({ total: eb.ref('orders.total') }),
      'JSON aggregate': () => {
        const name = { sqlite: 'json_group_array', mysql: 'json_arrayagg', postgres: 'json_agg' }[kind];
        return eb
          .selectFrom('orders as j')
          .select((each) => each.fn.agg(name, ['j.id']).as('all'))
          .whereRef('j.id', '=', 'orders.id');
      },
      'JSON of a column': isPostgres && (() => eb.fn.toJson(pick('orders.id', 'id', '_id'))),
      'JSON of a table': isPostgres && (() => eb.fn.toJson('orders')),
    });

  const selection = (eb) =>
    form({
      columns: () => [eb.ref('orders.id').as('renamed'), eb.ref('orders._id').as('id')],
      expression: () => [keyed(eb, 'orders.id').as('key'), 'orders._id'],
      sum: !isText && (() => [eb('orders.id', '+', 1).as('raw_next')]),
      window: () => [
        eb.fn
          .agg('lag', ['orders.id'])
          .over((over) => over.orderBy('orders.id'))
          .as('before'),
      ],
      JSON: () => [json(eb).as(raw('json'))],
    });

  const orders = (on = db) => on.selectFrom('orders').where((eb) => condition(eb));
  const sorted = (rows) =>
    rows.toSorted((a, b) => a.total - b.total || (BigInt(a.id ?? 0) < BigInt(b.id ?? 0) ? -1 : 1));

  const reads = {
    select: () => run(orders().select(selection).orderBy('orders.id')),
    selectAll: () => run(orders().selectAll().orderBy('id')),
    'join of all columns': () => {
      const [first, second] = pick(
        ['orders', 'tag'],
        ['tag', 'orders'],
        ['line', 'orders'],
        ['line', 'tag'],
        ['orders', 'line'],
      );
      const joined = db
        .selectFrom(first)
        [pick('innerJoin', 'leftJoin')](second, `${first}.total`, `${second}.total`);
      return run(joined.selectAll().orderBy(`${first}.id`).orderBy(`${second}.id`));
    },
    'join condition': () =>
      run(
        db
          .selectFrom('orders')
          .leftJoin('line', (join) =>
            join.onRef('line.order_id', '=', 'orders.id').on((eb) => condition(eb, 'line')),
          )
          .select(['orders.id', 'line.id as line', 'orderid'])
          .orderBy('orders.id')
          .orderBy('line.id'),
      ),
    having: () =>
      run(
        db
          .selectFrom('line')
          .select(({ fn }) => ['total', fn.max('id').as('last'), fn.countAll().as('n')])
          .groupBy('total')
          .orderBy('total')
          .having((eb) =>
            about(
              eb,
              isPostgres || pick(true, false) ? eb.fn.min('id') : eb.ref('last'),
              eb.fn.max('order_id'),
            ),
          ),
      ),
    'derived table': () => {
      const inner = db
        .selectFrom('line')
        .select(({ fn }) => ['total', fn.max('id').as('last'), fn.min('orderid').as('id')])
        .groupBy('total');
      const source = pick(true, false)
        ? db.selectFrom(inner.as('d'))
        : db.with('d', () => inner).selectFrom('d');
      return run(
        source
          .selectAll()
          .where((eb) => about(eb, eb.ref('last'), eb.ref('d.last')))
          .orderBy('total'),
      );
    },
    'WITH that names its columns': () =>
      run(
        db
          .with('d(a, id)', (each) => each.selectFrom('orders').select(['id', '_id']))
          .selectFrom('d')
          .selectAll()
          .where((eb) => about(eb, eb.ref('a'), eb.ref('a')))
          .orderBy('a'),
      ),
    "WITH under a table's name": () =>
      run(
        db
          .with('line', (each) => each.selectFrom('tag').selectAll())
          .selectFrom('line')
          .selectAll()
          .where('id', '>=', pick(...DECOYS))
          .orderBy('id'),
      ),
    'recursive WITH': () =>
      run(
        db
          .withRecursive('r', (each) =>
            each
              .selectFrom('orders')
              .select('id')
              .where('id', '=', key())
              .unionAll(
                each
                  .selectFrom('r')
                  .innerJoin('line', 'line.order_id', 'r.id')
                  .select('line.id')
                  .where((eb) => about(eb, eb.ref('r.id'), eb.ref('line.id'))),
              ),
          )
          .selectFrom('r')
          .selectAll()
          .orderBy('id'),
      ),
    'JSON through a WITH': () =>
      run(
        db
          .with('d', (each) => orders(each).select((eb) => ['id', json(eb).as(raw('json'))]))
          .selectFrom('d')
          .$call((query) => (pick(true, false) ? query.selectAll() : query.select(raw('json'))))
          .orderBy('d.id'),
      ),
    'set operation': () => {
      const lines = db
        .selectFrom('line')
        .select(['order_id', 'total'])
        .where((eb) => condition(eb, 'line'));
      return run(
        orders().select(['id', 'total'])[pick('union', 'unionAll', 'intersect', 'except')](lines),
      ).then(sorted);
    },
    'union of JSON': () => {
      const part = () =>
        orders().select((eb) => [
          'id',
          'total',
          jsonBuildObject({ key: eb.ref('id'), total: eb.ref('total') }).as(raw('json')),
        ]);
      const keyless = () =>
        orders().select((eb) => ['id', 'total', jsonBuildObject({ total: eb.ref('total') }).as('json')]);
      const make = pick(part, keyless);
      return run(make().unionAll(make())).then(sorted);
    },
    'order by a condition': () =>
      run(
        db
          .selectFrom('orders')
          .select('id')
          .orderBy((eb) => eb.parens(condition(eb)))
          .orderBy('id'),
      ),
    'text key': () =>
      run(
        db
          .selectFrom('doc')
          .selectAll()
          .where((eb) => ofText(eb, 'id'))
          .orderBy('total'),
      ),
    'text foreign key': () =>
      run(
        db
          .selectFrom('page')
          .selectAll()
          .where((eb) => ofText(eb, 'doc_id'))
          .orderBy('id'),
      ),
  };

  const ofText = (eb, column) =>
    pick(true, false)
      ? eb(column, operator(), pick(...ULIDS))
      : eb(column, pick('in', 'not in'), [pick(...ULIDS), pick(...ULIDS)]);
  const returning = (query) =>
    isMysql || pick(true, false) ? run(query).then(() => []) : run(query.returningAll()).then(sorted);
  const line = (id) => ({ id, order_id: pick(key(), null), orderid: pick(...DECOYS), total: 105 });

  const writes = (tx) => ({
    insert: () => returning(tx.insertInto('line').values([line(newKey()), { id: keyOf(30) }])),
    'insert of decoys': () =>
      returning(tx.insertInto('orders').values({ _id: pick(...DECOYS), id: newKey() })),
    'insert of a subquery': () =>
      returning(
        tx
          .insertInto('line')
          .values((eb) => ({ id: newKey(), order_id: orders(eb).select('id').orderBy('id').limit(1) })),
      ),
    'insert from a select':
      !isText &&
      (() =>
        returning(
          tx
            .insertInto('line')
            .columns(['id', 'order_id'])
            .expression(
              orders(tx).select((eb) => [eb('id', '+', 20).as('a'), keyed(eb, 'orders.id').as('b')]),
            ),
        )),
    upsert: () => {
      const [insert, set] = [
        tx.insertInto('line').values(line(key())),
        { order_id: key(), orderid: pick(...DECOYS) },
      ];
      if (isMysql) return returning(insert.onDuplicateKeyUpdate(set));
      return returning(
        insert.onConflict((on) =>
          on
            .column('id')
            .doUpdateSet(set)
            .where((eb) => about(eb, eb.ref('excluded.id'), eb.ref('line.id'))),
        ),
      );
    },
    update: () =>
      returning(
        tx
          .updateTable('line')
          .set((eb) => ({
            order_id: pick(key(), eb.fn.coalesce('order_id', eb.val(key()))),
            orderid: pick(...DECOYS),
          }))
          .where((eb) => about(eb, eb.ref('id'), eb.ref('order_id'))),
      ),
    'update from another table': () => {
      const start = isMysql
        ? tx.updateTable(['tag', 'line']).set('tag.order_id', pick(...DECOYS))
        : tx
            .updateTable('tag')
            .from('line')
            .set({ order_id: pick(...DECOYS) });
      return run(
        start
          .whereRef('tag.total', '=', 'line.total')
          .where((eb) => about(eb, eb.ref('line.id'), eb.ref('line.order_id'))),
      ).then(() => []);
    },
    delete: () => returning(tx.deleteFrom('orders').where((eb) => condition(eb))),
    merge:
      isPostgres &&
      (() =>
        run(
          tx
            .mergeInto('orders as o')
            .using('line', 'line.id', 'o.id')
            .whenMatchedAnd((eb) => about(eb, eb.ref('o.id'), eb.ref('line.order_id')))
            .thenUpdateSet({ _id: pick(...DECOYS) })
            .whenNotMatched()
            .thenInsertValues((eb) => ({ id: eb.ref('line.id'), _id: pick(...DECOYS) })),
        ).then(() => [])),
    'delete by a text key': () => returning(tx.deleteFrom('page').where((eb) => ofText(eb, 'doc_id'))),
    'write of a text foreign key': () =>
      returning(
        pick(true, false)
          ? tx.insertInto('page').values({ id: newKey(), doc_id: pick(...ULIDS) })
          : tx.updateTable('page').set({ doc_id: pick(...ULIDS) }),
      ),
    'update by a text key': () =>
      run(
        tx
          .updateTable('doc')
          .set({ total: 109 })
          .where((eb) => ofText(eb, 'id')),
      ).then(() => []),
  });

  if (choices.below(4) > 0) return form(reads);
  return undone(
    (body) => db.transaction().execute(body),
    async (tx) => {
      const result = await form(writes(tx));
      const tables = [];
      for (const table of TABLES) tables.push(await tx.selectFrom(table).selectAll().orderBy('id').execute());
      return { result, tables };
    },
  );
}
