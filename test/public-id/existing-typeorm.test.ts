// TypeORM's own auto-increment keys, as public ids.
import { once } from 'node:events';
import { KeyColumn, keyColumn, keysOf } from 'keyflake/typeorm';
import { Column, Entity, EntitySchema, In, MoreThan } from 'typeorm';
import { expect, test } from 'vitest';
import { describeOn, freshDatabase, SQL, sql } from '../support/databases.js';
import { typed } from '../support/helpers.js';
import { openDataSource, pendingMigration } from '../typeorm/support.js';
import { failureOf, idsOf, printed, secret } from './support.js';

const [user, post] = [idsOf('User').encode, idsOf('Post').encode];
const references = { 'Post.editorId': 'User' };
const hidden = (publicName, more) => keyColumn('increment', { as: 'public', publicName, ...more });

function blog(keyOf, { unsigned } = {}) {
  const User = new EntitySchema({
    name: 'User',
    tableName: 'users',
    columns: {
      id: keyOf('User'),
      email: { type: 'varchar', unique: true, nullable: true },
      age: { type: 'int', default: 30 },
    },
    relations: { posts: { type: 'one-to-many', target: 'Post', inverseSide: 'author', cascade: true } },
  });
  const Post = new EntitySchema({
    name: 'Post',
    tableName: 'posts',
    columns: {
      id: keyOf('Post'),
      authorId: { type: 'int', nullable: true, unsigned },
      editorId: { type: 'int', nullable: true },
    },
    relations: {
      author: { type: 'many-to-one', target: 'User', inverseSide: 'posts' },
      fans: { type: 'many-to-many', target: 'User', joinTable: true },
    },
    relationIds: { fanIds: { relationName: 'fans' } },
  });
  return [User, Post];
}

describeOn(SQL, 'existing keys in TypeORM', (kind) => {
  async function openBlog({ type, entities = blog((name) => hidden(name, { type })), settings } = {}) {
    const url = await freshDatabase(kind);
    const source = await openDataSource(
      url,
      entities,
      {},
      { publicIds: { secret, references, ...settings } },
    );
    return { url, source, manager: source.manager, users: source.getRepository('User') };
  }

  const columns = [
    [{ type: Number, generated: 'increment' }, {}],
    ...(kind === 'sqlite' ? [] : [[{ type: 'bigint', generated: 'increment' }, { type: 'bigint' }]]),
    ...(kind === 'mysql'
      ? [[{ type: 'int', unsigned: true, generated: 'increment' }, { unsigned: true }]]
      : []),
    ...(kind === 'postgres'
      ? [[{ type: Number, generated: 'identity' }, { generatedIdentity: 'BY DEFAULT' }]]
      : []),
  ];
  test.each(columns)(
    'a table that TypeORM made with %j needs no migration and no store',
    async (own, options) => {
      const url = await freshDatabase(kind);
      const before = await openDataSource(
        url,
        blog(() => ({ primary: true, ...own }), own),
      );
      await before.manager.save('User', { posts: [{}] });
      const entities = blog((name) => hidden(name, options), own);
      const after = await openDataSource(
        url,
        entities,
        { synchronize: false },
        { publicIds: { secret, references } },
      );
      expect(await pendingMigration(after)).toEqual([]);
      expect(await after.manager.save('User', { posts: [{}] })).toMatchObject({
        id: user(2),
        posts: [{ id: post(2) }],
      });
      expect(await after.manager.findBy('Post', { authorId: user(1) })).toMatchObject([{ id: post(1) }]);
      await keysOf(after).ready();
      const store = kind === 'postgres' ? 'keyflake.keyflake_leases' : 'keyflake_leases';
      await expect(sql(url, `SELECT 1 FROM ${store}`)).rejects.toThrow(/exist|no such/);
      await expect(keysOf(after).next('User')).rejects.toEqual(
        typed('UNSUPPORTED', /does not make the keys/),
      );
    },
  );

  test('inserts and upserts report the public id of the row that they wrote', async () => {
    const { users } = await openBlog();
    const rows = [{ email: 'a' }, { email: 'b' }, { email: 'c' }];
    const { identifiers, generatedMaps } = await users.insert(rows);
    const wanted = [1, 2, 3].map((key) => ({ id: user(key), age: 30 }));
    expect({ rows, generatedMaps }).toMatchObject({ rows: wanted, generatedMaps: wanted });
    expect(identifiers).toEqual(wanted.map(({ id }) => ({ id })));

    const upserted = await users.upsert(
      [
        { email: 'd', age: 1 },
        { email: 'a', age: 2 },
      ],
      ['email'],
    );
    const fresh = await users.findOneBy({ email: 'd' });
    expect(upserted.identifiers).toEqual([{ id: fresh.id }, { id: user(1) }]);
    const ignored = await users.createQueryBuilder().insert().values({ email: 'b' }).orIgnore().execute();
    expect(ignored.identifiers).toEqual([{ id: user(2) }]);
    const [{ id }] = (await users.upsert({ age: 77 }, ['email'])).identifiers;
    expect(await users.findOneBy({ id })).toMatchObject({ age: 77 });

    // On PostgreSQL, TypeORM does not send a generated key.
    if (kind === 'postgres') return;
    const given = [{ id: user(50) }, { id: user(40) }];
    expect((await users.insert(given)).identifiers).toEqual([{ id: user(50) }, { id: user(40) }]);
  });

  test('a key above 2^53 is exact', async () => {
    const { url, users } = await openBlog({ type: 'bigint' });
    const last = 9007199254740993n;
    await sql(url, `INSERT INTO users (id) VALUES (${last})`);
    if (kind === 'postgres') await sql(url, `SELECT setval('users_id_seq', ${last})`);
    const { identifiers } = await users.insert([{ email: 'a' }, { email: 'b' }]);
    expect(identifiers).toEqual([{ id: user(last + 1n) }, { id: user(last + 2n) }]);
    expect(await users.findOneBy({ id: user(last + 2n) })).toMatchObject({ email: 'b' });
  });

  test('relations, pages, cursors and a reference with no foreign key', async () => {
    const { url, manager } = await openBlog();
    const [first, second] = await manager.save('User', [{}, {}]);
    for (const author of [first, second])
      await manager.save('Post', { author, editorId: second.id, fans: [first] });
    for (const relationLoadStrategy of ['join', 'query']) {
      const page = {
        where: { id: MoreThan(post(1)), editorId: In([second.id]) },
        take: 5,
        relationLoadStrategy,
      };
      expect(await manager.find('Post', { ...page, relations: { author: true, fans: true } })).toMatchObject([
        {
          id: post(2),
          editorId: user(2),
          author: { id: user(2) },
          fans: [{ id: user(1) }],
          fanIds: [user(1)],
        },
      ]);
    }
    expect(Object.values((await sql(url, 'SELECT * FROM posts WHERE id = 1'))[0]).map(Number)).toEqual([
      1, 1, 2,
    ]);
    for (const raw of [2, '2', post(2)])
      expect(await failureOf(() => manager.findBy('Post', { editorId: raw }))).toEqual(
        typed('INVALID_PUBLIC_ID'),
      );
  });

  test('raw results show public ids', async () => {
    const { source, users } = await openBlog();
    const { raw } = await users.insert({ email: 'a' });
    expect(raw).toMatchObject(
      { sqlite: user(1), mysql: { insertId: user(1) }, postgres: [{ id: user(1) }] }[kind],
    );
    const query = () => users.createQueryBuilder('u');
    const selections = [
      [query(), { u_id: user(1), u_age: 30 }],
      [query().select('u.id', 'who'), { who: user(1) }],
      [query().select(['u.id AS who', 'u.age AS id']), { who: user(1), id: 30 }],
      [query().select('DISTINCT u.id'), { id: user(1) }],
      [query().select('MAX(u.id)', 'last'), { last: user(1) }],
      [query().select('u.*'), { id: user(1), age: 30 }],
      [source.createQueryBuilder().from('User', 'u'), { id: user(1) }],
    ];
    for (const [builder, row] of selections)
      expect(await builder.getRawOne(), builder.getSql()).toMatchObject(row);
    expect((await query().getRawAndEntities()).raw).toMatchObject([{ u_id: user(1) }]);
    expect(Number((await query().select('COUNT(u.id)', 'id').getRawOne()).id)).toBe(1);
    if (kind === 'mysql')
      expect(await once(await query().stream(), 'data')).toMatchObject([{ u_id: user(1) }]);
    if (kind !== 'postgres') return;
    const updated = await query().update().set({ age: 5 }).returning('*').execute();
    expect(updated.raw).toMatchObject([{ id: user(1), age: 5 }]);
    expect((await query().delete().returning(['id']).execute()).raw).toEqual([{ id: user(1) }]);
  });

  test('errors show public ids, and keep the rest', async () => {
    const { url, manager, users } = await openBlog();
    await sql(url, "INSERT INTO users (id, email) VALUES (770001, 'a'), (770002, 'b')");
    await manager.insert('Post', { authorId: user(770001) });
    const duplicate = await failureOf(() => users.update({ id: user(770002) }, { email: 'a' }));
    expect(duplicate).toMatchObject({ name: 'QueryFailedError', parameters: ['a', user(770002)] });
    const errors = [
      duplicate,
      await failureOf(() => manager.insert('Post', { authorId: user(770003) })),
      await failureOf(() => users.createQueryBuilder().delete().where("email = 'a'").execute()),
      await failureOf(() =>
        users
          .createQueryBuilder()
          .update()
          .set({ id: () => 'id + 1' })
          .where("email = 'a'")
          .execute(),
      ),
      await failureOf(() => users.createQueryBuilder().update().set({ age: null }).execute()),
      await failureOf(() =>
        users
          .createQueryBuilder()
          .where({ id: user(770003) })
          .getOneOrFail(),
      ),
    ];
    for (const error of errors) {
      expect(error).toBeInstanceOf(Error);
      expect(printed(error)).not.toMatch(/77000\d|keyflake [\da-f]{8}/);
    }
  });

  test('conditions that are written as text take public ids', async () => {
    const { source, users } = await openBlog();
    const [{ id }] = await users.save([{ email: 'a' }, { email: 'b' }]);
    const query = () => users.createQueryBuilder('u');
    const apart = source.createQueryBuilder().select('s.id').from('User', 's').where('s.id = :id');
    const builders = [
      query().where('id = :id', { id }),
      query().where("u.email <> 'select #1' AND u.id = :id", { id }),
      query()
        .where(
          (outer) =>
            `u.id IN ${outer.subQuery().select('s.id').from('User', 's').where('s.id = :id').getQuery()}`,
        )
        .setParameter('id', id),
      query()
        .where(`u.id IN (${apart.getQuery()})`)
        .setParameters(apart.setParameter('id', id).getParameters()),
      query().where('u.id + 0 = :key', { key: keysOf(source).storedId('User', id) }),
      ...(kind === 'postgres' ? [query().where('u.id = ANY(:ids)', { ids: [id] })] : []),
    ];
    for (const builder of builders)
      expect(await builder.getMany(), builder.getSql()).toMatchObject([{ email: 'a' }]);
    expect(await query().update().set({ age: 1 }).where('id = :id', { id }).execute()).toMatchObject({
      affected: 1,
    });
    const remove = (given) =>
      query()
        .delete()
        .where('id IN (:...ids)', { ids: [given] })
        .execute();
    expect(await failureOf(() => remove('2'))).toEqual(typed('INVALID_PUBLIC_ID'));
    expect(await remove(id)).toMatchObject({ affected: 1 });
    for (const unclear of ['u.id + 0 = :id', 'u.id = :id OR u.email = :id'])
      expect(await failureOf(() => query().where(unclear, { id }).getMany())).toEqual(
        typed('UNSUPPORTED', /^:id/),
      );
  });

  test('a view shows public ids, and one that is written as SQL is asked to declare them', async () => {
    const view = (expression) =>
      new EntitySchema({
        name: 'Adult',
        tableName: 'adults',
        type: 'view',
        expression,
        columns: { id: { type: 'int' }, age: { type: 'int' } },
      });
    const built = view((source) =>
      source.createQueryBuilder().select('u.id', 'id').addSelect('u.age', 'age').from('User', 'u'),
    );
    const written = () => [...blog(hidden), view('SELECT id, age FROM users')];
    await expect(openBlog({ entities: written() })).rejects.toEqual(typed('UNDECLARED', /"Adult.id": false/));
    const declared = { references: { ...references, 'Adult.id': 'User' } };
    for (const given of [
      { entities: [...blog(hidden), built] },
      { entities: written(), settings: declared },
    ]) {
      const { manager } = await openBlog(given);
      await manager.insert('User', { email: 'a' });
      expect(await manager.findBy('Adult', { id: user(1) })).toEqual([{ id: user(1), age: 30 }]);
    }
  });
});

const open = (entities, settings) =>
  openDataSource('sqlite::memory:', entities, {}, { publicIds: { secret, ...settings } });

test('a listener, and a timer that it starts, are refused a raw key', async () => {
  const source = await open(blog(hidden), { references });
  const { manager } = source;
  await manager.save('User', { posts: [{}] });
  const findRaw = () => failureOf(() => manager.countBy('Post', { id: 1 }));
  const attempts = [];
  source.subscribers.push({
    afterLoad() {
      attempts.push(findRaw(), new Promise((resolve) => setTimeout(() => resolve(findRaw()))));
    },
  });
  await manager.find('User', { relations: { posts: true }, relationLoadStrategy: 'query' });
  expect(await Promise.all(attempts)).toEqual(Array(4).fill(typed('INVALID_PUBLIC_ID')));
});

test('set-up asks about a probable reference, and lets other columns be', async () => {
  await expect(open(blog(hidden))).rejects.toEqual(typed('UNDECLARED', /^Post.editorId could hold/));
  await expect(open(blog(hidden), { references: { 'Post.editor': false } })).rejects.toEqual(
    typed('INVALID_OPTION', /nearest is Post.editorId/),
  );
  for (const settings of [{ references: { 'Post.editorId': false } }, { strict: false }]) {
    const { manager } = await open(blog(hidden), settings);
    expect(await manager.save('Post', { editorId: 7 })).toMatchObject({ id: post(1), editorId: 7 });
  }
});

test('a public name is written down, and is not inherited', async () => {
  function entitiesWith(options) {
    class Base {}
    KeyColumn('increment', { as: 'public', ...options })(Base.prototype, 'id');
    Column('int')(Base.prototype, 'total');
    const classes = [class Invoice extends Base {}, class Coupon extends Base {}];
    for (const each of classes) Entity()(each);
    return classes;
  }
  await expect(open(entitiesWith())).rejects.toEqual(typed('UNDECLARED', /"Invoice": "", "Coupon": ""/));
  await expect(open(entitiesWith({ publicName: 'Row' }))).rejects.toEqual(
    typed('INVALID_OPTION', /both inherit/),
  );
  await expect(open(entitiesWith(), { prefixes: { Bill: '', Coupon: '' } })).rejects.toEqual(
    typed('INVALID_OPTION', /"Bill"/),
  );

  const [Invoice, Coupon] = entitiesWith();
  const source = await open([Invoice, Coupon], { prefixes: { Invoice: '', Coupon: 'cpn' } });
  const { id } = await source.manager.save(Invoice, { total: 1 });
  expect(id).toBe(idsOf('Invoice').encode(1));
  expect(keysOf(source).resolve(id)).toEqual({ entity: Invoice, id });
});
