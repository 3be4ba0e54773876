import { sql as drizzleSql } from 'drizzle-orm';
import { decodeSnowflake } from 'keyflake';
import { sqliteKey } from 'keyflake/drizzle';
import { keyColumn } from 'keyflake/typeorm';
import { EntitySchema } from 'typeorm';
import { describe, expect, onTestFinished, test } from 'vitest';
import { DIALECTS, openDrizzle } from '../drizzle/open.js';
import { BILLS, OPENERS } from '../gapless/bills.js';
import { openKysely } from '../kysely/open.js';
import { run, runScript } from '../migrate/support.js';
import { describeOn, freshDatabase, sql, storeAt } from '../support/databases.js';
import { times, typed } from '../support/helpers.js';
import { openDataSource, pendingMigration } from '../typeorm/support.js';
import { addDefault, itemDatabase, schemaScript } from './support.js';

const KEY = { kind: 'snowflake', inDatabase: true };

/** Who made the key of each row, in the order of `n`. */
async function makersIn(url) {
  const rows = await sql(url, 'SELECT id FROM item ORDER BY n');
  return rows.map(({ id }) => (decodeSnowflake(id).workerId === 1023 ? 'database' : 'process'));
}

function kyselyOn(kind, url, options) {
  const db = openKysely(kind, url, { tables: { item: KEY }, ...options });
  onTestFinished(() => db.destroy());
  return db;
}

describeOn(['postgres', 'mysql'], 'a key with inDatabase', (kind) => {
  test('TypeORM declares the default, makes keys itself, and leaves INSERT … SELECT to the database', async () => {
    const url = await freshDatabase(kind);
    await runScript(url, await schemaScript(url, '--functions'));
    const columns = { id: keyColumn('snowflake', { inDatabase: true }), n: { type: 'int' } };
    const token = keyColumn('uuidv7', { primary: false, nullable: true, inDatabase: true });
    const Item = new EntitySchema({ name: 'item', columns: { ...columns, token } });
    const source = await openDataSource(url, [Item]);
    if (kind === 'mysql') await addDefault(url, 'item');
    const saved = await source.manager.save(Item, { n: 1 });
    const copy = source.createQueryBuilder().insert().into(Item, ['n']);
    await copy.valuesFromSelect((select) => select.select('old.n + 1').from(Item, 'old')).execute();
    expect(await source.manager.findOneBy(Item, { n: 1 })).toEqual(saved);
    expect([await makersIn(url), await pendingMigration(source)]).toEqual([['process', 'database'], []]);
  });

  test('Kysely makes keys itself, and leaves INSERT … SELECT and MERGE to the database', async () => {
    const url = await itemDatabase(kind);
    const db = kyselyOn(kind, url);
    await db.insertInto('item').values({ n: 1 }).execute();
    await db
      .insertInto('item')
      .columns(['n'])
      .expression(db.selectFrom('item').select((eb) => eb.lit(2).as('n')))
      .execute();
    if (kind === 'postgres') {
      const one = db.selectNoFrom((eb) => eb.lit(3).as('n')).as('one');
      await db
        .mergeInto('item')
        .using(one, 'one.n', 'item.n')
        .whenNotMatched()
        .thenInsertValues({ n: 3 })
        .execute();
    }
    expect(await makersIn(url)).toEqual(['process', ...times(kind === 'postgres' ? 2 : 1, () => 'database')]);
  });

  test('Drizzle makes keys itself, beside raw SQL', async () => {
    const url = await itemDatabase(kind);
    const { table, key, integer } = DIALECTS[kind];
    const item = table('item', { id: key(KEY).primaryKey(), n: integer() });
    const { db, close } = await openDrizzle(kind, url, { item });
    onTestFinished(close);
    await db.transaction((tx) => tx.insert(item).values({ n: 1 }));
    await db.execute(drizzleSql`insert into item (n) values (2)`);
    expect(await makersIn(url)).toEqual(['process', 'database']);
  });

  test('is refused with a store in another database, or another namespace', async () => {
    const [url, elsewhere] = [await itemDatabase(kind), await itemDatabase(kind)];
    for (const options of [{ store: await storeAt(elsewhere) }, { lease: { namespace: 'other' } }]) {
      const insert = kyselyOn(kind, url, options).insertInto('item').values({ n: 1 });
      await expect(insert.execute()).rejects.toEqual(typed('UNSUPPORTED', /could meet/));
    }
  });

  test('where the table has no such default, only the statement that needs it is refused', async () => {
    const url = await freshDatabase(kind);
    await run(url, 'CREATE TABLE bare (id BIGINT UNIQUE, n INT)');
    const db = kyselyOn(kind, url, { tables: { bare: KEY } });
    await db.insertInto('bare').values({ n: 1 }).execute();
    const copy = db.insertInto('bare').columns(['n']).expression(db.selectFrom('bare').select('n'));
    await expect(copy.execute()).rejects.toEqual(typed('UNSAFE_TABLE', /migrate --default/));
  });
});

describeOn(['mariadb'], 'a key with inDatabase', (kind) => {
  test('leaves TypeORM nothing to migrate', async () => {
    const columns = { id: keyColumn('snowflake', { inDatabase: true }), n: { type: 'int', nullable: true } };
    const options = { type: 'mariadb', synchronize: false };
    const source = await openDataSource(
      await itemDatabase(kind),
      [new EntitySchema({ name: 'item', columns })],
      options,
    );
    expect(await pendingMigration(source)).toEqual([]);
  });
});

test('inDatabase is refused on SQLite, and for tickets', async () => {
  const db = kyselyOn('sqlite', await freshDatabase('sqlite'));
  await expect(db.insertInto('item').values({ n: 1 }).execute()).rejects.toEqual(
    typed('UNSUPPORTED', /SQLite/),
  );
  expect(() => sqliteKey(KEY)).toThrow(typed('INVALID_OPTION', /SQLite/));
  expect(() => keyColumn('ticket', { inDatabase: true })).toThrow(typed('UNSUPPORTED', /blocks/));
});

describeOn(['postgres'], 'the gapless function', (kind) => {
  describe.each([
    'a',
    'Quote " and \\ é',
    '017F22E2-79B0-7CC3-98C4-DC0C0C07398F',
    'x'.repeat(300),
    'del\u007f',
  ])('in the scope %#', (tenant) => {
    test("takes turns with an adapter's writers, on one counter", async () => {
      const url = await freshDatabase(kind);
      await run(url, BILLS.join(';'));
      await runScript(url, await schemaScript(url, '--functions', '--gapless'));
      const bills = await OPENERS.kysely(kind, url, { scope: 'tenant', gapless: true });
      onTestFinished(bills.close);
      const insert = `INSERT INTO bill (id, tenant, number) SELECT keyflake_uuidv7(), tenant,
        keyflake_gapless_number('bill', 'number', json_build_object('tenant', tenant)) FROM (SELECT '${tenant}'::text AS tenant) AS given`;
      await Promise.all(
        times(6, () => [
          bills.transaction((tx) => tx.insert([{ tenant }])),
          sql(url, insert),
          sql(url, `BEGIN; ${insert}; ROLLBACK`),
        ]).flat(),
      );
      expect((await sql(url, 'SELECT number FROM bill ORDER BY 1')).map(({ number }) => number)).toEqual(
        times(12, (index) => index + 1),
      );
      expect(
        await sql(url, "SELECT last_ticket FROM keyflake_gapless WHERE name NOT LIKE 'spelling:%'"),
      ).toEqual([{ last_ticket: '12' }]);
    });
  });
});
