import * as orm from 'drizzle-orm';
import * as my from 'drizzle-orm/mysql-core';
import * as lite from 'drizzle-orm/sqlite-core';
import { describe, expect, onTestFinished, test } from 'vitest';
import { describeOn, freshDatabase, SQL, sql } from '../support/databases.js';
import { DIALECTS, IS_VERSION_1, openDrizzle } from './open.js';

const UUID = '017f22e2-79b0-7cc3-98c4-dc0c0c07398f';

/** A table whose rows have a parent in it. */
function treeOf(kind, choice, options) {
  const { table, key } = DIALECTS[kind];
  const doc = table('doc', {
    id: key(choice, options).primaryKey(),
    parentId: key.ref(choice, { ...options, name: 'parent_id' }).references(() => doc.id),
  });
  if (IS_VERSION_1) {
    const describe = ({ one, doc: to }) => ({ doc: { parent: one.doc({ from: to.parentId, to: to.id }) } });
    return { doc, relations: orm.defineRelations({ doc }, describe) };
  }
  const parent = { fields: [doc.parentId], references: [doc.id] };
  return { doc, ofDoc: orm.relations(doc, ({ one }) => ({ parent: one(doc, parent) })) };
}

describeOn(SQL, 'Drizzle', (kind) => {
  describe.each(kind === 'sqlite' ? ['sqlite', 'libsql'] : [kind])('through %s', (driver) => {
    async function open(schema, adapter, url) {
      const place = url ?? (await freshDatabase(kind));
      const type = `${schema.doc.id.getSQLType()}${kind === 'mysql' && /char/.test(schema.doc.id.getSQLType()) ? ' COLLATE utf8mb4_bin' : ''}`;
      if (!url) await sql(place, `CREATE TABLE doc (id ${type} NOT NULL PRIMARY KEY, parent_id ${type})`);
      const { db, close } = await openDrizzle(driver, place, schema, {}, {}, adapter);
      onTestFinished(close);
      return { db, url: place, ...schema };
    }

    test('a binary UUID is text in the program, in a relation too', async () => {
      const { db, doc } = await open(treeOf(kind, 'uuidv7', { binary: true }));
      expect(doc.id.getSQLType()).toBe({ sqlite: 'blob', mysql: 'binary(16)', postgres: 'uuid' }[kind]);
      await db.insert(doc).values([{ id: UUID.toUpperCase() }, { parentId: UUID }]);
      const where = IS_VERSION_1 ? { parentId: UUID } : orm.eq(doc.parentId, UUID);
      expect(await db.query.doc.findMany({ where, with: { parent: true } })).toEqual([
        { id: expect.stringMatching(/^[\da-f-]{36}$/), parentId: UUID, parent: { id: UUID, parentId: null } },
      ]);
    });

    test('a placeholder in a write reaches a row that is stored in another letter case', async () => {
      const { db, doc, url } = await open(treeOf(kind, 'ulid'));
      const id = '01arz3ndektsv4rrffq69g5faw';
      await sql(url, `INSERT INTO doc VALUES ('${id}', NULL)`);
      const insert = db
        .insert(doc)
        .values({ id: orm.sql.placeholder('id'), parentId: orm.sql.placeholder('to') });
      const upsert = DIALECTS[kind].upsert(insert, doc.id, { parentId: null }).prepare('');
      await upsert.execute({ id, to: null });
      await upsert.execute({ id: null, to: id });
      expect(await db.select().from(doc).orderBy(orm.sql`parent_id is null`)).toEqual([
        { id: expect.stringMatching(/^[\dA-Z]{26}$/), parentId: id },
        { id, parentId: null },
      ]);
    });

    test.skipIf(kind === 'postgres')('a replica that withKeys was not given reads keys exactly', async () => {
      const schema = treeOf(kind, 'snowflake');
      const { db: primary, doc, url } = await open(schema);
      const { db: replica } = await open(schema, (plain) => plain, url);
      const db = (kind === 'mysql' ? my : lite).withReplicas(primary, [replica]);
      const id = 312590077454712837n;
      await db.insert(doc).values({ id, parentId: id });
      expect(await db.query.doc.findMany({ with: { parent: true } })).toEqual([
        { id, parentId: id, parent: { id, parentId: id } },
      ]);
      const last = db.select({ id: orm.max(doc.id) }).from(doc);
      expect(await last.having(orm.gt(orm.max(doc.id), `${id - 1n}`))).toEqual([{ id }]);
    });
  });
});

test('an unsigned MySQL column says so', () => {
  const typeOf = (options) => treeOf('mysql', 'ticket', { unsigned: true, ...options }).doc.id.getSQLType();
  expect([typeOf(), typeOf({ type: 'int' })]).toEqual(['bigint unsigned', 'int unsigned']);
});

describeOn(SQL, 'a placeholder', (kind) => {
  test('that is compared with a text or binary key takes any spelling, as a plain value does', async () => {
    const [url, { table, key }] = [await freshDatabase(kind), DIALECTS[kind]];
    const bytes = { sqlite: 'BLOB', mysql: 'BINARY(16)', postgres: 'BYTEA' }[kind];
    await sql(url, `CREATE TABLE doc (id VARCHAR(26) PRIMARY KEY, code ${bytes})`);
    const doc = table('doc', { id: key('ulid').primaryKey(), code: key('ulid', { binary: true }) });
    const { db, close } = await openDrizzle(kind, url, { doc });
    onTestFinished(close);
    await db.insert(doc).values({});
    const [row] = await db.select().from(doc);
    for (const name of ['id', 'code']) {
      const query = db
        .select()
        .from(doc)
        .where(orm.eq(doc[name], orm.sql.placeholder('given')))
        .prepare();
      expect(await query.execute({ given: row[name].toLowerCase() })).toEqual([row]);
    }
  });
});
