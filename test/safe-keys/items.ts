// One table of items through each SQL adapter, with the same few calls. Prisma's test schema names the tables.
import { sql as drizzleSql } from 'drizzle-orm';
import * as drizzle from 'keyflake/drizzle';
import * as kysely from 'keyflake/kysely';
import * as prisma from 'keyflake/prisma';
import * as typeorm from 'keyflake/typeorm';
import { sql as kyselySql } from 'kysely';
import { EntitySchema } from 'typeorm';
import { onTestFinished } from 'vitest';
import { DIALECTS, openDrizzle } from '../drizzle/open.js';
import { openKysely, upsert } from '../kysely/open.js';
import { rows, run } from '../migrate/support.js';
import { openClient } from '../prisma/support.js';
import { freshDatabase } from '../support/databases.js';
import { openDataSource } from '../typeorm/support.js';

const TABLE = 'IntegerItem';

export const itemsTable = (id = 'BIGINT PRIMARY KEY', name = `"${TABLE}"`) =>
  `CREATE TABLE ${name} (id ${id}, email VARCHAR(50) UNIQUE, name VARCHAR(50))`;

export async function databaseWith(kind, script) {
  const url = await freshDatabase(kind);
  await run(url, script);
  return url;
}

export const storedIds = async (url, table = `"${TABLE}"`) =>
  (await rows(url, `SELECT id FROM ${table} ORDER BY id`)).map(({ id }) => BigInt(id));

const OPENERS = {
  async typeorm(_kind, url, choice, options) {
    const text = { type: 'varchar', nullable: true };
    const columns = {
      id: typeorm.keyColumn(choice, { as: 'bigint' }),
      email: { ...text, unique: true },
      name: text,
    };
    const Item = new EntitySchema({ name: TABLE, tableName: TABLE, columns });
    const source = await openDataSource(url, [Item], { synchronize: false, poolSize: 2 }, options);
    const writer = (manager) => ({
      insert: (items) => manager.insert(Item, structuredClone(items)),
      upsert: (item) => manager.upsert(Item, { ...item }, ['email']),
      ignore: (item) =>
        manager
          .createQueryBuilder()
          .insert()
          .into(Item)
          .values({ ...item })
          .orIgnore()
          .execute(),
      raw: (text) => manager.query(text),
    });
    return {
      ...writer(source.manager),
      transaction: (body, level) =>
        source.transaction(...(level ? [level.toUpperCase()] : []), (tx) => body(writer(tx))),
      ready: () => typeorm.keysOf(source).ready(),
      close: () => source.destroy(),
    };
  },

  async drizzle(kind, url, choice, options) {
    const { table, key, text, upsert } = DIALECTS[kind];
    const item = table(TABLE, { id: key(choice).primaryKey(), email: text(), name: text() });
    const { db, close } = await openDrizzle(kind, url, { item }, options);
    const writer = (tx) => ({
      insert: async (items) => tx.insert(item).values(items),
      upsert: async (row) => upsert(tx.insert(item).values(row), item.email, { name: row.name }),
      ignore: async (row) =>
        kind === 'mysql'
          ? tx.insert(item).ignore().values(row)
          : tx.insert(item).values(row).onConflictDoNothing(),
      raw: async (text) => tx.execute(drizzleSql.raw(text)),
    });
    return {
      ...writer(db),
      transaction: (body, isolationLevel) =>
        db.transaction((tx) => body(writer(tx)), isolationLevel && { isolationLevel }),
      ready: () => drizzle.keysOf(db).ready(),
      close,
    };
  },

  async kysely(kind, url, choice, options) {
    const db = openKysely(kind, url, { tables: { [TABLE]: choice }, ...options });
    const writer = (tx) => {
      const into = (items) => tx.insertInto(TABLE).values(items);
      return {
        insert: (items) => into(items).execute(),
        upsert: (item) => upsert(kind, into(item), 'email', { name: item.name }).execute(),
        ignore: (item) =>
          (kind === 'mysql' ? into(item).ignore() : into(item).onConflict((on) => on.doNothing())).execute(),
        raw: (text) => kyselySql.raw(text).execute(tx),
      };
    };
    return {
      ...writer(db),
      transaction: (body, level) =>
        (level ? db.transaction().setIsolationLevel(level) : db.transaction()).execute((tx) =>
          body(writer(tx)),
        ),
      ready: () => kysely.keysOf(db).ready(),
      close: () => db.destroy(),
    };
  },

  async prisma(kind, url, choice, options) {
    const db = (await openClient(kind, url)).extend({ [TABLE]: choice }, options);
    const writer = (client, items = client.integerItem) => ({
      insert: async (data) => items.createMany({ data }),
      upsert: async (create) =>
        items.upsert({ where: { email: create.email }, create, update: { name: create.name } }),
      ignore: async (create) =>
        kind === 'sqlite'
          ? items.upsert({ where: { email: create.email }, create, update: {} })
          : items.createMany({ data: [create], skipDuplicates: true }),
      raw: async (text) => client.$executeRawUnsafe(text),
    });
    return {
      ...writer(db),
      transaction: (body, level) =>
        db.$transaction((tx) => body(writer(tx)), { isolationLevel: level && 'Serializable' }),
      ready: () => prisma.keysOf(db).ready(),
      close: () => db.$disconnect(),
    };
  },
};

export const ORMS = Object.keys(OPENERS);

/** A new client, as a process of its own would have. It may be closed early. */
export async function openItems(orm, kind, url, choice, options = {}) {
  const items = await OPENERS[orm](kind, url, choice, options);
  let closing;
  const close = () => {
    closing ??= items.close();
    return closing;
  };
  onTestFinished(close);
  return { ...items, close };
}

let emails = 0;
/** That many rows, with no key. */
export const newItems = (count = 1) => Array.from({ length: count }, () => ({ email: `e${emails++}` }));
