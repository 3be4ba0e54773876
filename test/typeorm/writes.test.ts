import { createSnowflake, decodeSnowflake } from 'keyflake';
import { ObjectId, SnowflakeId, UuidId, withKeys } from 'keyflake/typeorm';
import {
  ChildEntity,
  Column,
  CreateDateColumn,
  DataSource,
  Entity,
  PrimaryColumn,
  PrimaryGeneratedColumn,
  TableInheritance,
  Tree,
  TreeChildren,
  TreeParent,
} from 'typeorm';
import { expect, test } from 'vitest';
import { describeOn, freshDatabase, heldLeases, SQL, sql } from '../support/databases.js';
import { expectAscending, expectDistinct, times, typed } from '../support/helpers.js';
import { connectionOptions, openDataSource, pendingMigration } from './support.js';

const SNOWFLAKE = expect.stringMatching(/^\d{18,19}$/);

class Keyed {
  @SnowflakeId() id;
}

@Entity('people')
class Person extends Keyed {
  @Column('varchar', { unique: true, nullable: true }) email;
  @Column('varchar', { nullable: true }) name;
  @CreateDateColumn() createdAt;
}

class Audit {
  @UuidId({ primary: false }) trace;
}

@Entity('events')
class Event {
  @PrimaryColumn('int') tenant;
  @SnowflakeId({ name: 'event_id' }) id;
  @Column(() => Audit) audit;
  @ObjectId({ primary: false, nullable: true }) receipt;
}

@Entity('plain')
class Plain {
  @PrimaryGeneratedColumn() id;
  @SnowflakeId({ primary: false, unique: true, generator: createSnowflake({ workerId: 999 }) }) reference;
  @Column('int') small;
  @Column('boolean') flag;
  @Column('double precision') ratio;
}

@Entity('pets')
@TableInheritance({ column: { type: 'varchar', name: 'species' } })
class Pet extends Keyed {}

@ChildEntity()
class Dog extends Pet {
  @UuidId({ primary: false }) chip;
}

@Entity('folders')
@Tree('closure-table')
class Folder extends Keyed {
  @TreeParent() parent;
  @TreeChildren({ cascade: true }) children;
}

describeOn([...SQL, 'mariadb'], 'TypeORM', (kind) => {
  async function open(entities = [Person]) {
    const url = await freshDatabase(kind);
    const dataSource = await openDataSource(url, entities, kind === 'mariadb' ? { type: 'mariadb' } : {});
    return { url, dataSource, repository: dataSource.getRepository(entities[0]) };
  }

  test('every write path gets a key', async () => {
    const { repository: people } = await open();
    const insert = (columns) => people.createQueryBuilder().insert().into(Person, columns);
    const reported = (result) => result.identifiers.map(({ id }) => id);
    const made = [
      (await people.save(new Person())).id,
      (await people.save({ id: null })).id,
      (await people.save({}, { listeners: false })).id,
      (await people.save({}, { transaction: false })).id,
      ...(await people.save([{}, people.create(), { name: 'x' }], { chunk: 2 })).map(({ id }) => id),
      ...reported(await people.insert(Array(3).fill({ name: 'same object' }))),
      ...reported(await people.insert(Object.freeze({ name: 'frozen' }))),
      ...reported(await people.upsert({ email: 'a' }, ['email'])),
      ...reported(await insert().values([{}, {}]).callListeners(false).execute()),
      ...reported(await insert(['name']).values({ name: 'listed' }).updateEntity(false).execute()),
    ];
    expect(made).toEqual(times(15, () => SNOWFLAKE));
    expect((await people.find({ order: { id: 'ASC' } })).map(({ id }) => id)).toEqual(made);
  });

  test("an upsert keeps an existing row's key, and reports it", async () => {
    const { repository: people } = await open();
    const { id, createdAt } = await people.save({ email: 'a' });
    const rows = [
      { email: 'b', name: 'new' },
      { email: 'a', name: 'changed' },
    ];
    const { identifiers } = await people.upsert(rows, ['email']);
    const stored = await people.find({ order: { email: 'DESC' } });
    expect(stored[1]).toMatchObject({ id, name: 'changed', createdAt });
    expect([identifiers, rows]).toEqual([[{ id: stored[0].id }, { id }], stored.map((row) => ({ ...row }))]);

    const insert = (row) => people.createQueryBuilder().insert().values(row);
    await people.upsert({ id: '5', email: 'a', name: 'again' }, ['email']);
    await insert({ email: 'a', name: 'last' }).orUpdate(['id', 'name'], ['email']).execute();
    await insert({ email: 'a' }).orUpdate(['id'], ['email']).execute();
    await people.upsert({ id }, ['id']);
    expect((await insert({ email: 'a' }).orIgnore().execute()).identifiers).toEqual([{ id }]);
    expect(await people.findBy({ email: 'a' })).toMatchObject([{ id, name: 'last' }]);
  });

  test('neighbouring keys above 2^53 stay apart, and a rounded one is refused', async () => {
    const { repository: people } = await open();
    const ids = ['312590077454712837', '312590077454712838', '312590077454712839'];
    await people.save(ids.map((id) => ({ id })));
    await people.delete([ids[0], ids[2]]);
    expect(await people.find()).toMatchObject([{ id: ids[1] }]);
    expect(await people.findBy({ id: ids[0] })).toEqual([]);
    await expect(people.findOneBy({ id: Number(ids[1]) })).rejects.toEqual(typed('PRECISION_LOST'));
    await expect(people.insert({ id: Number(ids[0]) })).rejects.toEqual(typed('PRECISION_LOST'));
  });

  test('composite, embedded and non-key columns', async () => {
    const { repository: events, dataSource } = await open([Event]);
    const audit = {};
    await events.insert([
      { tenant: 1, audit },
      { tenant: 1, audit, receipt: null },
    ]);
    const saved = await events.save({ tenant: 2 });
    const stored = await events.find({ order: { id: 'ASC' } });
    expectDistinct(
      stored.map((event) => event.audit.trace),
      3,
    );
    expect(stored.map((event) => event.receipt?.length)).toEqual([24, undefined, 24]);
    expect(stored[2]).toMatchObject(saved);
    expect(saved).toEqual({
      tenant: 2,
      id: SNOWFLAKE,
      audit: { trace: expect.any(String) },
      receipt: expect.any(String),
    });
    expect(await pendingMigration(dataSource)).toEqual([]);
  });

  test("a generator of the user's own takes no lease, and other columns read as ever", async () => {
    const { repository, url } = await open([Plain]);
    const { reference } = await repository.save({ small: 7, flag: true, ratio: 0.5 });
    expect(await repository.find()).toEqual([{ id: 1, reference, small: 7, flag: true, ratio: 0.5 }]);
    expect([decodeSnowflake(reference).workerId, await repository.count(), await heldLeases(url)]).toEqual([
      999,
      1,
      [],
    ]);
  });

  test('single-table inheritance and trees', async () => {
    const { dataSource, url } = await open([Pet, Dog, Folder]);
    const pets = [await dataSource.manager.save(new Pet()), await dataSource.manager.save(new Dog())];
    expectAscending(pets.map(({ id }) => id));
    expect(await sql(url, 'SELECT chip FROM pets ORDER BY id')).toEqual([
      { chip: null },
      { chip: pets[1].chip },
    ]);
    const folders = dataSource.getTreeRepository(Folder);
    const root = await folders.save(folders.create({ children: [{}, {}] }));
    expect((await folders.findDescendants(root)).map(({ id }) => id).sort()).toEqual(
      [root, ...root.children].map(({ id }) => id).sort(),
    );
    expect(await heldLeases(url)).toHaveLength(1);
  });

  test('a data source works again after destroy and initialize', async () => {
    const { dataSource } = await open();
    const first = await dataSource.manager.save(new Person());
    await dataSource.destroy();
    await dataSource.initialize();
    const second = await dataSource.manager.save(new Person());
    expect(new Set((await dataSource.manager.find(Person)).map(({ id }) => id))).toEqual(
      new Set([first.id, second.id]),
    );
  });
});

describeOn(['mysql', 'postgres'], 'replication', (kind) => {
  test('leases from the primary', async () => {
    const [primary, replica] = [await freshDatabase(kind), await freshDatabase(kind)];
    const dataSource = await openDataSource(primary, [Person], {
      url: undefined,
      replication: { master: { url: primary }, slaves: [{ url: replica }] },
    });
    await dataSource.manager.upsert(Person, { email: 'a' }, ['email']);
    expect([(await heldLeases(primary)).length, (await heldLeases(replica)).length]).toEqual([1, 0]);
  });
});

test('an in-memory SQLite database works', async () => {
  const { manager } = await openDataSource('sqlite::memory:', [Person]);
  const { id } = await manager.save(new Person());
  expect(await manager.find(Person)).toMatchObject([{ id }]);
});

test('forgetting withKeys names the line', async () => {
  const dataSource = new DataSource({ ...connectionOptions('sqlite::memory:'), entities: [Person] });
  await expect(dataSource.initialize()).rejects.toEqual(
    typed('NOT_SET_UP', /Person\.id.*new DataSource\(withKeys\(/),
  );
});

describeOn(['mongodb'], "TypeORM's driver", (kind) => {
  test('says what to use in place of the decorators', async () => {
    const dataSource = new DataSource(
      withKeys({ type: 'mongodb', url: await freshDatabase(kind), entities: [Person] }),
    );
    await expect(dataSource.initialize()).rejects.toEqual(typed('UNSUPPORTED', /keyflake\/mongodb/));
  });
});
