// Drizzle's own integer columns, as public ids.
import * as orm from 'drizzle-orm';
import * as my from 'drizzle-orm/mysql-core';
import * as pg from 'drizzle-orm/pg-core';
import * as lite from 'drizzle-orm/sqlite-core';
import { asPublic, keysOf } from 'keyflake/drizzle';
import { describe, expect, onTestFinished, test } from 'vitest';
import { DIALECTS, IS_VERSION_1, openDrizzle } from '../drizzle/open.js';
import { describeOn, freshDatabase, SQL, sql } from '../support/databases.js';
import { times, typed } from '../support/helpers.js';
import { sqlScript } from '../support/statement.js';
import { failureOf, idsOf, printed, secret } from './support.js';

const { eq, gt, max } = orm;
const [user, post] = [idsOf('User').encode, idsOf('Post').encode];
const DRIVERS = { sqlite: ['sqlite', 'libsql'], mysql: ['mysql'], postgres: ['postgres', 'postgres.js'] };
const KEYS = {
  sqlite: [() => lite.integer().primaryKey({ autoIncrement: true }), 'INTEGER PRIMARY KEY AUTOINCREMENT'],
  mysql: [
    () => my.bigint({ mode: 'number' }).autoincrement().primaryKey(),
    'BIGINT AUTO_INCREMENT PRIMARY KEY',
  ],
  postgres: [() => pg.bigserial({ mode: 'number' }).primaryKey(), 'BIGSERIAL PRIMARY KEY'],
};

function blog(kind) {
  const { table, text, integer } = DIALECTS[kind];
  const [key] = KEYS[kind];
  const users = table('users', {
    id: asPublic(key(), { publicName: 'User' }),
    email: text(),
    age: integer(),
  });
  const posts = table('posts', {
    id: asPublic(key(), { publicName: 'Post' }),
    author: asPublic(integer()).references(() => users.id),
    editor: asPublic(integer(), { publicName: 'User' }),
  });
  if (IS_VERSION_1) {
    const relate = ({ one, many, ...to }) => ({
      users: { posts: many.posts() },
      posts: { by: one.users({ from: to.posts.author, to: to.users.id }) },
    });
    return { users, posts, relations: orm.defineRelations({ users, posts }, relate) };
  }
  return {
    users,
    posts,
    ofUsers: orm.relations(users, ({ many }) => ({ posts: many(posts) })),
    ofPosts: orm.relations(posts, ({ one }) => ({
      by: one(users, { fields: [posts.author], references: [users.id] }),
    })),
  };
}

describeOn(SQL, 'existing keys in Drizzle', (kind) => {
  describe.each(DRIVERS[kind])('through %s', (driver) => {
    async function openBlog() {
      const [url, schema, [, key]] = [await freshDatabase(kind), blog(kind), KEYS[kind]];
      await sqlScript(
        url,
        `CREATE TABLE users (id ${key}, email VARCHAR(40) UNIQUE, age INTEGER);
         CREATE TABLE posts (id ${key}, author BIGINT, editor BIGINT, FOREIGN KEY (author) REFERENCES users (id))`,
      );
      const { db, close } = await openDrizzle(
        driver,
        url,
        schema,
        { publicIds: { secret } },
        { paramsInErrors: true },
      );
      onTestFinished(close);
      const idsFrom = (insert) =>
        kind === 'mysql' ? insert.$returningId() : insert.returning({ id: schema.users.id });
      return { url, db, idsFrom, ...schema };
    }

    test('inserts, upserts, filters, cursors, joins and relational queries', async () => {
      const { url, db, idsFrom, users, posts } = await openBlog();
      const added = await idsFrom(db.insert(users).values(times(20, (at) => ({ email: `${at}` }))));
      expect(added).toEqual(times(20, (at) => ({ id: user(at + 1) })));
      await db.insert(posts).values(added.map(({ id }) => ({ author: id, editor: user(1) })));
      await DIALECTS[kind].upsert(db.insert(users).values({ id: user(2), email: 'x' }), users.id, { age: 9 });
      expect(await sql(url, 'SELECT email FROM users WHERE id = 2 AND age = 9')).toEqual([{ email: '1' }]);

      const joined = db
        .select()
        .from(posts)
        .innerJoin(users, eq(users.id, posts.author))
        .where(gt(posts.id, post(19)));
      const last = { id: post(20), author: user(20), editor: user(1) };
      expect(await joined).toMatchObject([{ posts: last, users: { id: user(20) } }]);
      const nested = await db.query.users.findMany({
        with: { posts: { with: { by: true } } },
        orderBy: ({ id }) => id,
      });
      expect(nested).toMatchObject(
        added.map(({ id }, at) => ({ id, posts: [{ id: post(at + 1), author: id, by: { id } }] })),
      );
      const extras = (table) => ({ twice: orm.sql`${table.id} * 0`.as('twice') });
      const withExtra = await db.query.posts.findFirst({
        extras: IS_VERSION_1 ? { twice: orm.sql`0` } : extras,
        orderBy: ({ id }) => id,
      });
      expect(withExtra).toMatchObject({ id: post(1), editor: user(1) });

      const alone = db
        .select({ id: orm.sql`${users.id}`, last: max(users.id) })
        .from(users)
        .groupBy(users.id);
      expect(await alone.orderBy(users.id).limit(1)).toEqual([{ id: user(1), last: user(1) }]);
      for (const raw of [1, '1', post(1)])
        expect(await failureOf(() => db.select().from(posts).where(eq(posts.editor, raw)))).toEqual(
          typed('INVALID_PUBLIC_ID'),
        );
      const unmapped = await db[kind === 'sqlite' ? 'all' : 'execute'](
        db
          .select()
          .from(posts)
          .where(eq(posts.id, post(20))),
      );
      expect([unmapped.rows ?? unmapped].flat(2)[0]).toEqual(last);
      const stored = keysOf(db).storedId(users, user(2));
      expect(await db.$count(users, orm.sql`id = ${stored}`)).toBe(1);
    });

    test("the driver's own results show no raw key, and one above 2^53 is exact", async () => {
      const { url, db, idsFrom, users, posts } = await openBlog();
      const last = 9007199254740993n;
      await sql(url, `INSERT INTO users (id) VALUES (${last})`);
      if (kind === 'postgres') await sql(url, `SELECT setval('users_id_seq', ${last})`);
      expect(await idsFrom(db.insert(users).values([{ age: 1 }, { age: 2 }]))).toEqual(
        [1n, 2n].map((step) => ({ id: user(last + step) })),
      );
      const result = await db.insert(users).values({ age: 3 });
      if (kind !== 'postgres') expect(result.lastInsertRowid ?? result[0].insertId).toBe(user(last + 3n));
      expect(printed(await db.update(users).set({ age: 4 }))).not.toMatch(/90071992/);
      await db.insert(posts).values({ author: user(last) });
      expect(await db.query.posts.findFirst({ with: { by: true } })).toMatchObject({
        author: user(last),
        by: { id: user(last) },
      });
      if (kind === 'sqlite')
        expect((await db.select({ id: posts.author }).from(posts).values())[0][0]).toBe(user(last));
    });

    test('errors show no raw key', async () => {
      const { url, db, users, posts } = await openBlog();
      await sqlScript(
        url,
        "INSERT INTO users (id, email) VALUES (770001, 'a'), (770002, 'b'); INSERT INTO posts (author) VALUES (770001)",
      );
      const byId = eq(users.id, orm.sql.placeholder('id'));
      const failing = [
        () =>
          db
            .update(users)
            .set({ email: 'a' })
            .where(eq(users.id, user(770002))),
        () =>
          db
            .update(users)
            .set({ email: 'a' })
            .where(byId)
            .prepare()
            .execute({ id: user(770002) }),
        () => db.insert(users).values({ id: user(770001) }),
        () => db.insert(posts).values({ author: user(770003) }),
        () => db.delete(users),
      ];
      for (const run of failing) {
        const error = await failureOf(run);
        expect(error, `${run}`).toBeInstanceOf(Error);
        expect(printed(error)).not.toMatch(/77000\d/);
      }
      const { params = [user(770002)] } = await failureOf(failing[0]);
      expect(params).toContain(user(770002));
    });
  });
});

test('a column that would show a public key raw, or under another name, is refused at set-up', async () => {
  const { users } = blog('sqlite');
  const open = (columns, settings, more) =>
    openDrizzle(
      'sqlite',
      'sqlite::memory:',
      { users, notes: lite.sqliteTable('notes', columns), ...more },
      { publicIds: { secret, ...settings } },
    );
  const toUsers = () => lite.integer().references(() => users.id);
  await expect(open({ by: toUsers() })).rejects.toEqual(typed('KEY_TYPE_MISMATCH', /asPublic/));
  await expect(open({ by: asPublic(toUsers(), { publicName: 'Person' }) })).rejects.toEqual(
    typed('KEY_TYPE_MISMATCH', /its key has User/),
  );
  await expect(open({ userId: lite.integer() })).rejects.toEqual(
    typed('UNDECLARED', /"notes.userId": false/),
  );
  await expect(open({ userId: lite.integer() }, { references: { 'notes.userId': users } })).rejects.toEqual(
    typed('KEY_TYPE_MISMATCH', /asPublic/),
  );
  await expect(open({ id: asPublic(lite.integer().primaryKey()) })).rejects.toEqual(
    typed('UNDECLARED', /"notes": ""/),
  );
  const view = (id) => ({ adults: lite.sqliteView('adults', { id }).existing() });
  await expect(open({ age: lite.integer() }, {}, view(lite.integer()))).rejects.toEqual(
    typed('UNDECLARED', /adults.id/),
  );
  expect(() => lite.sqliteTable('a', { id: asPublic(lite.text()) })).toThrow(
    typed('KEY_TYPE_MISMATCH', /integer/),
  );

  const innocent = { userId: lite.integer(), total: lite.integer(), stripeId: lite.text() };
  await open(
    innocent,
    { references: { 'notes.userId': false } },
    view(asPublic(lite.integer(), { publicName: 'User' })),
  );
});
