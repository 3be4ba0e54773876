import { uuidToBytes } from 'keyflake';
import { keyColumn, keysOf, ObjectId, ObjectIdKey, SnowflakeId, TicketId } from 'keyflake/typeorm';
import mysql from 'mysql2/promise';
import { BeforeInsert, Column, Entity, EntitySchema, In, ManyToOne, OneToMany } from 'typeorm';
import { expect, onTestFinished, test } from 'vitest';
import { describeOn, freshDatabase, SQL, sql } from '../support/databases.js';
import { times, typed } from '../support/helpers.js';
import { openDataSource, pendingMigration } from './support.js';

const NAME = { type: 'varchar', length: 8, nullable: true };
const item = (id, columns = {}, options = {}) =>
  new EntitySchema({ name: 'Item', columns: { id, name: NAME, ...columns }, ...options });

function library(key) {
  const id = () => keyColumn(...key);
  const Shelf = new EntitySchema({
    name: 'Shelf',
    columns: { id: id(), version: { type: 'int', version: true } },
    relations: {
      books: { type: 'one-to-many', target: 'Book', inverseSide: 'shelf' },
      picks: { type: 'many-to-many', target: 'Book', joinTable: true },
    },
  });
  const shelf = { type: 'many-to-one', target: 'Shelf', inverseSide: 'books', orphanedRowAction: 'delete' };
  return [Shelf, new EntitySchema({ name: 'Book', columns: { id: id(), name: NAME }, relations: { shelf } })];
}

describeOn(SQL, 'TypeORM', (kind) => {
  test.each([
    ['a snowflake as a bigint', ['snowflake'], BigInt],
    ['a bigint as text', ['snowflake', { as: 'bigint' }], (id) => ` ${id} `],
    ['a ticket as a number', ['ticket'], Number],
    ['a number as text', ['ticket', { as: 'number', type: 'int' }], String],
    ['a UUID in capitals', ['uuidv7'], (id) => `{${id.toUpperCase()}}`],
    ['a binary UUID as bytes', ['uuidv7', { binary: true }], uuidToBytes],
  ])('%s is the same key in saves, relations and filters', async (_, key, respell) => {
    const { manager } = await openDataSource(await freshDatabase(kind), library(key));
    const { id } = await manager.save('Shelf', {});
    const books = await manager.save(
      'Book',
      ['a', 'b'].map((name) => ({ name, shelf: { id: respell(id) } })),
    );
    const respelt = () => books.map((book) => ({ id: respell(book.id) }));
    await manager.save('Shelf', { id: respell(id), picks: books });
    await manager.save('Shelf', { id: respell(id), books: respelt(), picks: respelt() });
    await manager.save('Book', { id: respell(books[0].id), name: 'c' });
    await manager.createQueryBuilder().relation('Shelf', 'picks').of(respell(id)).remove(respelt()[1]);

    const [shelf, ...others] = await manager.find('Shelf', { relations: { books: true, picks: true } });
    expect([others, shelf.id, shelf.version, shelf.picks.map((book) => book.name)]).toEqual([
      [],
      id,
      1,
      ['c'],
    ]);
    expect(shelf.books.map((book) => book.name).sort()).toEqual(['b', 'c']);
    expect(
      await manager.countBy('Book', { id: In(respelt().map((book) => book.id)), shelf: { id: respell(id) } }),
    ).toBe(2);
    expect(await manager.preload('Book', { id: respell(books[1].id) })).toMatchObject({ name: 'b' });
  });

  test.each(['string', 'bigint'])('old rows with negative keys load and save, as a %s', async (as) => {
    const url = await freshDatabase(kind);
    const { manager } = await openDataSource(url, [item(keyColumn('snowflake', { as }))]);
    const ids = ['-9223372036854775808', '-9007199254740993', '-1'];
    await sql(url, `INSERT INTO item (id) VALUES (${ids.join('), (')})`);
    const rows = await manager.find('Item', { order: { id: 'ASC' } });
    expect(rows.map(({ id }) => `${id}`)).toEqual(ids);
    await manager.save('Item', { ...rows[1], name: 'a' });
    expect(await manager.findBy('Item', { name: 'a' })).toEqual([{ id: rows[1].id, name: 'a' }]);
    await expect(manager.findBy('Item', { id: Number(ids[1]) })).rejects.toThrow(typed('INVALID_ID'));
  });

  test('an auto-increment table takes tickets as numbers with no change but its default', async () => {
    const url = await freshDatabase(kind);
    const old = await openDataSource(url, [item({ type: 'int', primary: true })]);
    await old.manager.insert('Item', { id: 2 ** 31 - 3 });
    const dataSource = await openDataSource(
      url,
      [item(keyColumn('ticket', { as: 'number', type: 'int', strict: true }))],
      { synchronize: false },
    );
    expect(await pendingMigration(dataSource)).toEqual([]);
    expect([await keysOf(dataSource).next('Item'), (await dataSource.manager.save('Item', {})).id]).toEqual([
      2 ** 31 - 2,
      2 ** 31 - 1,
    ]);
    await expect(dataSource.manager.save('Item', {})).rejects.toEqual(typed('COUNTER_EXHAUSTED'));
  });

  test('a number is never rounded', async () => {
    const url = await freshDatabase(kind);
    const entities = () => [item(keyColumn('snowflake', { as: 'number' }))];
    await expect(openDataSource(url, entities())).rejects.toEqual(typed('KEY_TYPE_MISMATCH', /safe53/));
    const { manager } = await openDataSource(url, entities(), {}, { lease: { layout: 'safe53' } });
    const { id } = await manager.save('Item', {});
    expect([Number.isSafeInteger(id), await manager.find('Item')]).toEqual([true, [{ id, name: null }]]);
    await sql(url, 'INSERT INTO item (id) VALUES (9007199254740993)');
    await expect(manager.find('Item')).rejects.toEqual(typed('PRECISION_LOST', /9007199254740993/));
  });

  test("a transformer of the user's stands between the key and the property", async () => {
    const transformer = { to: (value) => value?.replace('item-', ''), from: (value) => `item-${value}` };
    const url = await freshDatabase(kind);
    const dataSource = await openDataSource(url, [item(keyColumn('ticket', { transformer, strict: true }))]);
    expect([await keysOf(dataSource).next('Item'), (await dataSource.manager.save('Item', {})).id]).toEqual([
      'item-1',
      'item-2',
    ]);
    await dataSource.manager.save('Item', { id: 'item-2', name: 'a' });
    expect(await dataSource.manager.findBy('Item', { id: In(['item-2']) })).toEqual([
      { id: 'item-2', name: 'a' },
    ]);
    expect(await sql(url, 'SELECT id FROM item')).toEqual([{ id: '2' }]);
  });

  test('an early key is there for listeners, in cascades too', async () => {
    @Entity()
    class Upload {
      @SnowflakeId({ early: true }) id;
      @TicketId({ primary: false, unique: true }) late;
      @Column('varchar') path;
      @ManyToOne(
        () => Upload,
        (upload) => upload.parts,
      )
      whole;
      @OneToMany(
        () => Upload,
        (upload) => upload.whole,
        { cascade: true },
      )
      parts;
      @BeforeInsert() name() {
        this.path = `${this.id}/${this.late}`;
      }
    }
    const { manager } = await openDataSource(await freshDatabase(kind), [Upload]);
    const { id, parts } = await manager.save(manager.create(Upload, { parts: [{}] }));
    expect(await manager.find(Upload, { relations: { whole: true }, order: { late: 'ASC' } })).toMatchObject([
      { id, path: `${id}/undefined`, whole: null },
      { id: parts[0].id, path: `${parts[0].id}/undefined`, whole: { id } },
    ]);
  });

  test('an upsert that overwrites only keys hides no error, and changes no key', async () => {
    const columns = { email: { type: 'varchar', unique: true }, code: { type: 'int', unique: true } };
    const { manager } = await openDataSource(await freshDatabase(kind), [
      item(keyColumn('snowflake'), columns),
    ]);
    const upsert = (row) =>
      manager.createQueryBuilder().insert().into('Item').values(row).orUpdate(['id'], ['email']).execute();
    const first = await upsert({ email: 'a', code: 1 });
    expect((await upsert({ email: 'a', code: 2 })).identifiers).toEqual(first.identifiers);
    const bad = kind === 'mysql' ? { email: 'b', code: 3, name: 'much too long' } : { email: 'b', code: 1 };
    await expect(upsert(bad)).rejects.toThrow(/too long|unique/i);
    expect(await manager.find('Item')).toEqual([
      { ...first.identifiers[0], email: 'a', code: 1, name: null },
    ]);
  });

  test('a large upsert reports every stored key, whatever the collation makes equal', async () => {
    const email = { type: 'varchar', unique: true, collation: { sqlite: 'NOCASE' }[kind] };
    const { manager } = await openDataSource(await freshDatabase(kind), [
      item(keyColumn('snowflake'), { email }),
    ]);
    const stored = times(4500, (index) => ({ email: `user${index}` }));
    await manager.insert('Item', stored);
    const rows = times(5000, (index) => ({
      email: index === 7 && kind !== 'postgres' ? 'USER7' : `user${index}`,
      name: 'b',
    }));
    const { identifiers } = await manager.upsert('Item', rows, ['email']);
    expect(identifiers.slice(0, 4500)).toEqual(stored.map(({ id }) => ({ id })));
    expect(new Set(identifiers.map(({ id }) => id))).toEqual(
      new Set((await manager.find('Item')).map(({ id }) => id)),
    );
  });
});

describeOn(['mysql', 'mariadb'], 'TypeORM', (kind) => {
  test('an upsert reports a row that its transaction cannot yet see', async () => {
    const url = await freshDatabase(kind);
    const dataSource = await openDataSource(url, [
      item(keyColumn('snowflake'), { email: { type: 'varchar', unique: true } }),
    ]);
    const other = await mysql.createConnection(url);
    onTestFinished(() => other.end());
    const { identifiers } = await dataSource.transaction(async (manager) => {
      await manager.find('Item');
      await other.query("INSERT INTO item (id, email) VALUES (7, 'a')");
      return manager.upsert('Item', { email: 'a' }, ['email']);
    });
    expect(identifiers).toEqual([{ id: '7' }]);
  });

  test('an unsigned key and its foreign keys stay unsigned', async () => {
    const url = await freshDatabase(kind);
    const dataSource = await openDataSource(
      url,
      library(['ticket', { unsigned: true, type: 'int', startAbove: 2 ** 31 }]),
      { type: kind },
    );
    const types = await sql(
      url,
      "SELECT COLUMN_TYPE AS type FROM information_schema.columns WHERE table_schema = DATABASE() AND column_name LIKE '%id'",
    );
    expect(types).toEqual(times(5, () => ({ type: expect.stringMatching(/^int.* unsigned/) })));
    expect([(await dataSource.manager.save('Shelf', {})).id, await pendingMigration(dataSource)]).toEqual([
      '2147483649',
      [],
    ]);
  });
});

describeOn(['postgres'], 'TypeORM', (kind) => {
  test('a primary key keeps the name that it is given', async () => {
    @Entity()
    class Named {
      @SnowflakeId({ primaryKeyConstraintName: 'by_decorator' }) id;
    }
    const url = await freshDatabase(kind);
    await openDataSource(url, [
      Named,
      item(keyColumn('snowflake', { primaryKeyConstraintName: 'by_schema' })),
    ]);
    expect(await sql(url, "SELECT conname FROM pg_constraint WHERE conname LIKE 'by%' ORDER BY 1")).toEqual([
      { conname: 'by_decorator' },
      { conname: 'by_schema' },
    ]);
  });
});

test('the handle names what it cannot give', async () => {
  const columns = { number: keyColumn('ticket', { primary: false, unique: true, as: 'bigint' }) };
  const keys = keysOf(await openDataSource('sqlite::memory:', [item(keyColumn('uuidv7'), columns)]));
  expect(await keys.next('Item', { field: 'number', count: 2 })).toEqual([1n, 2n]);
  await expect(keys.next('Item', { field: 'name' })).rejects.toEqual(
    typed('INVALID_OPTION', /one of id, number/),
  );
  await expect(keys.next('Item', 3)).rejects.toEqual(typed('INVALID_OPTION', /count/));
  await expect(keys.next('Other')).rejects.toEqual(typed('INVALID_OPTION', /entity/));
  expect(ObjectIdKey).toBe(ObjectId);
});
