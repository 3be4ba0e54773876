import {
  And,
  Between,
  Brackets,
  EntitySchema,
  Equal,
  In,
  IsNull,
  LessThan,
  MoreThanOrEqual,
  Not,
  Or,
} from 'typeorm';
import { DECOYS, orderOf, SOUGHT_ULIDS, ULIDS, undone } from './twins.js';

/** `key(kind)` makes a key column. */
export function twinEntities(key) {
  const [text, total] = [
    { type: 'varchar', nullable: true },
    { type: 'int', nullable: true },
  ];
  const children = (target, inverseSide) => ({ type: 'one-to-many', target, inverseSide, cascade: true });
  const parent = (target, name, inverseSide) => ({
    type: 'many-to-one',
    target,
    inverseSide,
    joinColumn: { name },
    nullable: true,
  });
  return [
    {
      name: 'orders',
      columns: { id: key('snowflake'), _id: text, total },
      relations: { lines: children('line', 'order') },
    },
    {
      name: 'line',
      columns: { id: key('snowflake'), order_id: { type: 'bigint', nullable: true }, orderid: text, total },
      relations: { order: parent('orders', 'order_id', 'lines') },
    },
    { name: 'tag', columns: { id: { type: 'varchar', primary: true }, order_id: text, total } },
    { name: 'doc', columns: { id: key('ulid'), total }, relations: { pages: children('page', 'doc') } },
    {
      name: 'page',
      columns: { id: key('snowflake'), doc_id: text },
      relations: { doc: parent('doc', 'doc_id', 'pages') },
    },
  ].map((options) => new EntitySchema(options));
}

/** One generated read or write. `keyOf` gives a small key as this twin's program would hold it. */
export function typeormCase(source, keyOf, choices) {
  const [form, pick] = [choices.form.bind(choices), choices.pick.bind(choices)];
  const { manager } = source;
  const key = () => keyOf(1 + choices.below(7));
  const newKey = () => keyOf(20 + choices.below(9));
  const ulid = () => pick(...ULIDS);
  const matching = (value) =>
    form({
      value,
      Equal: () => Equal(value()),
      In: () => In([value(), value()]),
      Not: () => Not(pick(value(), In([value()]))),
      range: () => pick(LessThan, MoreThanOrEqual)(value()),
      Between: () => Between(value(), value()),
      logic: () => pick(And, Or)(Not(IsNull()), LessThan(value())),
    });
  const ofOrder = () =>
    form({
      key: () => ({ id: matching(key) }),
      decoy: () => ({ _id: matching(() => pick(...DECOYS)) }),
      either: () => [{ id: matching(key) }, { total: 101, id: matching(key) }],
    });
  const ofLine = () =>
    pick({ id: matching(key) }, { order_id: matching(key) }, { order: { id: matching(key) } });
  const strategy = () => form({ joined: () => 'join', 'by queries': () => 'query' });
  const sortedBy = (name) => (rows) =>
    rows.map((row) => ({
      ...row,
      [name]: row[name].toSorted((a, b) => (orderOf(a.id) < orderOf(b.id) ? -1 : 1)),
    }));
  const builder = (name, on = manager) => on.createQueryBuilder(name, 'x');
  const inText = () =>
    form({
      'parameter of a comparison': () => [`x.id ${pick('=', '>', '<=')} :a`, { a: key() }],
      'parameters of a list': () => ['x.id IN (:...a)', { a: [key(), key()] }],
      'parameters of a range': () => ['x.id BETWEEN :a AND :b', { a: key(), b: key() }],
      'parameters of a tuple': () => ['(x.total, x.id) > (:t, :a)', { t: 101, a: key() }],
      'parameter of a decoy': () => ['x._id = :a', { a: pick(...DECOYS) }],
    });

  const reads = {
    find: () => manager.find('orders', { where: ofOrder(), order: { id: pick('ASC', 'DESC') } }),
    'find with children': () =>
      manager
        .find('orders', {
          where: ofOrder(),
          order: { id: 'ASC' },
          relations: { lines: true },
          take: pick(2, undefined),
          relationLoadStrategy: strategy(),
        })
        .then(sortedBy('lines')),
    'find with a parent': () =>
      manager.find('line', {
        where: ofLine(),
        order: { id: 'ASC' },
        relations: { order: true },
        relationLoadStrategy: strategy(),
      }),
    'relation ids': () =>
      manager.find('line', { where: ofLine(), order: { id: 'ASC' }, loadRelationIds: true }),
    count: async () => ({ n: await manager.countBy('line', ofLine()) }),
    whereInIds: () => builder('orders').whereInIds([key(), key()]).orderBy('x.id').getMany(),
    brackets: () =>
      builder('orders')
        .where(new Brackets((inner) => inner.where(ofOrder()).orWhere({ id: key() })))
        .orderBy('x.id')
        .getMany(),
    'condition in text': () =>
      builder('orders')
        .where(...inText())
        .orderBy('x.id')
        .getMany(),
    having: () =>
      builder('line')
        .select('x.total', 'total')
        .addSelect('MAX(x.id)', 'raw_last')
        .groupBy('x.total')
        .having('MAX(x.id) > :a', { a: key() })
        .orderBy('x.total')
        .getRawMany(),
    'raw rows': () =>
      builder('line')
        .select('x.order_id', 'raw_parent')
        .addSelect('x.orderid', 'id')
        .where({ id: matching(key) })
        .orderBy('x.id')
        .getRawMany(),
    'text key': () =>
      manager.find('doc', {
        where: { id: matching(() => pick(...SOUGHT_ULIDS)) },
        order: { total: 'ASC' },
        relations: { pages: true },
        relationLoadStrategy: strategy(),
      }),
    'text foreign key': () =>
      manager.find('page', {
        where: pick({ doc_id: matching(ulid) }, { doc: { id: ulid() } }),
        order: { id: 'ASC' },
        relations: { doc: true },
      }),
  };

  const load = (tx, name, id, relations) => tx.findOne(name, { where: { id }, relations });
  const writes = (tx) => ({
    insert: () =>
      tx.insert('line', [{ id: newKey(), order_id: key(), orderid: pick(...DECOYS) }, { id: keyOf(30) }]),
    upsert: () => tx.upsert('line', { id: key(), order_id: key(), total: 105 }, ['id']),
    update: () => tx.update('line', { id: matching(key) }, { order_id: key(), orderid: pick(...DECOYS) }),
    delete: () => tx.delete('orders', pick({ id: matching(key) }, { id: In([key(), key()]) })),
    increment: () => tx.increment('orders', { id: matching(key) }, 'total', 5),
    save: () =>
      tx.save('orders', {
        id: pick(key(), newKey()),
        total: 107,
        lines: [{ id: key(), total: 108 }, { id: newKey() }],
      }),
    'relation builder': () => tx.createQueryBuilder().relation('line', 'order').of(key()).set(key()),
    'load and save by a text key': async () =>
      tx.save('doc', { ...(await load(tx, 'doc', ulid(), { pages: true })), total: 109 }),
    'load and remove by a text key': async () => tx.remove('doc', await load(tx, 'doc', ulid())),
    'save under a text key': () => tx.save('page', { id: pick(key(), newKey()), doc: { id: ulid() } }),
    'upsert by a text key': () => tx.upsert('doc', { id: ulid(), total: 109 }, ['id']),
    'update by a text key': () => tx.update('doc', { id: matching(ulid) }, { total: 109 }),
  });

  if (choices.below(3) > 0) return form(reads);
  return undone(
    (body) => source.transaction(body),
    async (tx) => {
      await form(writes(tx));
      const tables = [];
      for (const name of ['orders', 'line', 'doc', 'page'])
        tables.push(await tx.find(name, { order: { id: 'ASC' } }));
      return tables;
    },
  );
}
