// Takes each part that an adapter patches out of the real library in turn. Set-up must then name it.
import { readFileSync } from 'node:fs';
import { PrismaBetterSqlite3 } from '@prisma/adapter-better-sqlite3';
import Database from 'better-sqlite3';
import { drizzle as onSqlite } from 'drizzle-orm/better-sqlite3';
import { drizzle as onLibsql } from 'drizzle-orm/libsql';
import { drizzle as onMysql } from 'drizzle-orm/mysql2';
import { drizzle as onPostgres } from 'drizzle-orm/node-postgres';
import { SQLiteInsertBase, sqliteTable } from 'drizzle-orm/sqlite-core';
import { withKeys as drizzleWithKeys, sqliteKey } from 'keyflake/drizzle';
import { readIntegersExactly } from 'keyflake/kit';
import { withKeys as kyselyWithKeys } from 'keyflake/kysely';
import { pkFactory } from 'keyflake/mongodb';
import { keyflake as mongoosePlugin } from 'keyflake/mongoose';
import { keyflake as prismaExtension } from 'keyflake/prisma';
import { keyColumn, withKeys as typeormWithKeys } from 'keyflake/typeorm';
import { Kysely, SqliteDialect } from 'kysely';
import * as mongodb from 'mongodb';
import { Schema } from 'mongoose';
import { DataSource, EntitySchema } from 'typeorm';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as documents from '../../adapters/documents/patches/table.js';
import * as drizzle from '../../adapters/drizzle/patches/table.js';
import * as kysely from '../../adapters/kysely/patches/table.js';
import * as mongoose from '../../adapters/mongoose/patches/table.js';
import * as prisma from '../../adapters/prisma/patches/table.js';
import * as prisma8 from '../../adapters/prisma8/patches/table.js';
import * as drivers from '../../adapters/sql/driver-patches.js';
import * as typeorm from '../../adapters/typeorm/patches/table.js';
import { PrismaClient } from '../../examples/prisma/generated/client.js';
import { describeOn, freshDatabase } from '../support/databases.js';
import { typed } from '../support/helpers.js';

const partsOf = ({ rows }) => rows.flatMap((row) => row.parts.map((part) => ({ ...row, part })));

/** Runs `action` while `holder` lacks a part. */
async function without(holder, part, action) {
  const own = Object.getOwnPropertyDescriptor(holder, part);
  Object.defineProperty(holder, part, { value: undefined, configurable: true, writable: true });
  try {
    return await action();
  } finally {
    if (own) Object.defineProperty(holder, part, own);
    else delete holder[part];
  }
}

/** `open` gives the library's objects by owner, and the set-up to run on them. Gives the names that were refused. */
async function refusedParts(patches, open) {
  const refused = [];
  for (const { owner, part } of partsOf(patches)) {
    const { owners, setUp } = await open();
    if (owners[owner]?.[part] === undefined) continue;
    const error = await without(owners[owner], part, async () => setUp()).then(
      () => undefined,
      (thrown) => thrown,
    );
    if (
      error?.code === 'UNSUPPORTED' &&
      new RegExp(`relies on \\w+\\.\\$?${part.replace('$', '')},`).test(error.message)
    )
      refused.push(`${owner}.${part}`);
  }
  return refused;
}

/** Every part that set-up checks, but for those that this version or driver has no need of. */
function expectAllRefused(patches, refused, absent = []) {
  const listed = partsOf(patches).filter(({ isCheckedAtUse }) => !isCheckedAtUse);
  const names = listed.map(({ owner, part }) => `${owner}.${part}`);
  expect(names.filter((name) => !refused.includes(name) && !absent.includes(name))).toEqual([]);
}

const Order = new EntitySchema({ name: 'Order', columns: { id: keyColumn('snowflake') } });

describeOn(['sqlite', 'mysql', 'postgres'], 'TypeORM', (kind) => {
  test('is refused where it lacks any patched part', async () => {
    const url = await freshDatabase(kind);
    const connection = {
      sqlite: { type: 'better-sqlite3', database: ':memory:' },
      mysql: { type: 'mysql', url },
      postgres: { type: 'postgres', url },
    }[kind];
    const source = await new DataSource(typeormWithKeys({ ...connection, entities: [Order] })).initialize();
    onTestFinished(() => source.destroy());
    const runner = source.driver.createQueryRunner('master');
    source.driver.createQueryRunner = () => runner;
    const refused = await refusedParts(typeorm.PATCHES, () => ({
      owners: { ...typeorm.CLASSES, Driver: source.driver, QueryRunner: runner },
      setUp: () => typeormWithKeys({}) && source.buildMetadatas(),
    }));
    const connections = {
      sqlite: 'Driver.databaseConnection',
      mysql: 'Driver.createConnectionOptions',
      postgres: 'Driver.master',
    };
    expectAllRefused(
      typeorm.PATCHES,
      refused,
      Object.values(connections).filter((name) => name !== connections[kind]),
    );
  });
});

describeOn(['mysql'], "TypeORM's upsert of a key alone", (kind) => {
  test('is refused if its text is not the one that keyflake rewrites', async () => {
    const options = { type: 'mysql', url: await freshDatabase(kind), entities: [Order], synchronize: true };
    const source = await new DataSource(typeormWithKeys(options)).initialize();
    onTestFinished(() => source.destroy());
    const upsert = source.createQueryBuilder().insert().into(Order).values({ id: '1' }).orUpdate(['id']);
    const getQuery = upsert.getQuery.bind(upsert);
    upsert.getQuery = () => getQuery().replace('= VALUES(', '=VALUES(');
    await expect(upsert.execute()).rejects.toEqual(typed('UNSUPPORTED', /in an upsert/));
  });
});

test('Drizzle is refused where it lacks any patched part', async () => {
  const refused = [];
  for (const open of [onSqlite, onLibsql, onMysql, onPostgres]) {
    const found = await refusedParts(drizzle.PATCHES, () => {
      const db = open.mock();
      const owners = { Dialect: db.dialect, Session: db.session, SQLiteInsert: SQLiteInsertBase.prototype };
      return { owners, setUp: () => drizzleWithKeys(db) };
    });
    refused.push(...found);
  }
  // Only drivers of Drizzle 1.0 have these two.
  expectAllRefused(drizzle.PATCHES, refused, ['Session.pipeline', 'Session.parallel']);
});

test.each(['execute', 'run', 'all', 'get', 'values'])(
  'a Drizzle statement that lacks %s is refused',
  async (runner) => {
    const orders = sqliteTable('orders', { id: sqliteKey('uuidv7').primaryKey() });
    const db = drizzleWithKeys(onLibsql(':memory:'));
    onTestFinished(() => db.$client.close());
    const statements = Object.getPrototypeOf(db.select().from(orders).prepare());
    const insert = without(statements, runner, async () => db.insert(orders).values({}));
    await expect(insert).rejects.toEqual(typed('UNSUPPORTED', new RegExp(`PreparedQuery.${runner}`)));
  },
);

const kyselyDialect = () => new SqliteDialect({ database: new Database() });

test('Kysely is refused where it lacks its executor', async () => {
  const refused = await refusedParts(kysely.PATCHES, () => ({
    owners: { Kysely: Kysely.prototype },
    setUp: () => kyselyWithKeys(kyselyDialect(), { tables: {} }),
  }));
  expect(refused).toEqual(['Kysely.getExecutor']);
});

test.each(['jsonArrayFrom', 'jsonObjectFrom', 'jsonBuildObject'])(
  'Kysely is refused where %s writes other SQL',
  async (name) => {
    const { sql } = await import('kysely');
    vi.resetModules();
    vi.doMock('kysely/helpers/sqlite', async (original) => ({
      ...(await original()),
      [name]: (rows) => sql`other(${rows})`,
    }));
    onTestFinished(() => vi.doUnmock('kysely/helpers/sqlite'));
    const { withKeys } = await import('keyflake/kysely');
    expect(() => withKeys(kyselyDialect(), { tables: {} })).toThrow(`relies on helpers.${name}`);
  },
);

test('Prisma is refused where it lacks any private part', async () => {
  const refused = await refusedParts(prisma.PATCHES, () => {
    const client = new PrismaClient({ adapter: new PrismaBetterSqlite3({ url: ':memory:' }) });
    return {
      owners: {
        PrismaClient: client,
        EngineConfig: client._engineConfig,
        RequestHandler: client._requestHandler,
        Engine: client._engine,
      },
      setUp: () => prismaExtension({ models: {} })(client),
    };
  });
  expectAllRefused(prisma.PATCHES, refused);
});

test('the MongoDB driver is refused where it lacks any patched part', async () => {
  const refused = await refusedParts(documents.PATCHES, () => ({
    owners: documents.ownersIn(mongodb),
    setUp: () => pkFactory('uuidv7'),
  }));
  expectAllRefused(
    documents.PATCHES,
    refused,
    'count' in mongodb.Collection.prototype ? [] : ['Collection.count'],
  );
});

test('Mongoose is refused where it lacks any patched part', async () => {
  const refused = await refusedParts(mongoose.PATCHES, () => {
    const schema = new Schema({});
    return { owners: mongoose.OWNERS, setUp: () => schema.plugin(mongoosePlugin, { id: 'uuidv7' }) };
  });
  expectAllRefused(mongoose.PATCHES, refused);
});

test('better-sqlite3 is refused where it lacks any patched part', async () => {
  const refused = await refusedParts(drivers.PATCHES, () => {
    const db = new Database();
    return {
      owners: { Database: db, Statement: Object.getPrototypeOf(db.prepare('SELECT 1')) },
      setUp: () => readIntegersExactly(db),
    };
  });
  expectAllRefused(drivers.PATCHES, refused);
});

test('the manual lists every patch, with its reason', () => {
  const page = readFileSync('docs/reference/patches.md', 'utf8');
  for (const { PATCHES } of [typeorm, prisma, prisma8, drizzle, kysely, documents, mongoose, drivers]) {
    for (const { owner, parts, reason } of PATCHES.rows) {
      const line = page
        .split('\n')
        .find(
          (each) =>
            each.includes(`\`${owner}\``) &&
            each.includes(reason) &&
            parts.every((part) => each.includes(part)),
        );
      expect(line, `${owner}.${parts}`).toBeDefined();
    }
  }
});
