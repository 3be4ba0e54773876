// Reading 1,000 invoices, each with a key and a foreign key, as public ids and as plain strings.
import { randomBytes } from 'node:crypto';
import Database from 'better-sqlite3';
import * as orm from 'drizzle-orm';
import { drizzle as onSqlite } from 'drizzle-orm/better-sqlite3';
import { drizzle as onPostgres } from 'drizzle-orm/node-postgres';
import * as pg from 'drizzle-orm/pg-core';
import * as lite from 'drizzle-orm/sqlite-core';
import { createSnowflake } from 'keyflake';
import { pgKey, sqliteKey, withKeys } from 'keyflake/drizzle';
import { keyColumn, withKeys as typeormWithKeys } from 'keyflake/typeorm';
import { DataSource, type DataSourceOptions, EntitySchema } from 'typeorm';
import { startPostgres } from '../cli/bench/servers/postgres.js';
import { compare, type Line } from './compare.js';
import { IN_MEMORY } from './libraries.js';

type Form = 'public' | 'string';
/** `isJoined` also loads each invoice's parent. */
type Open = (as: Form, isJoined: boolean) => Promise<{ run(): unknown; close(): unknown }>;

const ROWS = 1000;
const options = { publicIds: { secret: randomBytes(32), prefixes: { invoice: '' } } };
const ids = createSnowflake({ workerId: 4 }).nextBatch(ROWS);
const FILL = [
  'DROP TABLE IF EXISTS invoice',
  'CREATE TABLE invoice (id BIGINT PRIMARY KEY, parent BIGINT, title TEXT, total INTEGER, created TIMESTAMP)',
  `INSERT INTO invoice VALUES ${ids.map((id, at) => `(${id}, ${ids[(at * 7) % ROWS]}, 'Invoice ${at}', ${at}, '2027-01-01 10:00:00')`)}`,
];

const typeorm =
  (connection: DataSourceOptions): Open =>
  async (as, isJoined) => {
    const Invoice = new EntitySchema<Record<string, unknown>>({
      name: 'invoice',
      columns: {
        id: keyColumn('snowflake', { as }),
        parent: { type: 'bigint' },
        title: { type: 'text' },
        total: { type: 'int' },
        created: { type: Date },
      },
      relations: { above: { type: 'many-to-one', target: 'invoice', joinColumn: { name: 'parent' } } },
    });
    const source = await new DataSource(
      typeormWithKeys({ ...connection, entities: [Invoice] }, options),
    ).initialize();
    for (const statement of FILL) await source.query(statement);
    return {
      run: () => source.manager.find(Invoice, { relations: isJoined ? { above: true } : {} }),
      close: () => source.destroy(),
    };
  };

type Relate = (to: Record<'one' | 'invoice', never>) => object;

/** Each invoice's parent, as the installed Drizzle declares a relation. */
function relationsOf(invoice: orm.Table & Record<'id' | 'parent', orm.Column>): object {
  const { defineRelations } = orm as { defineRelations?(tables: object, relate: Relate): object };
  if (defineRelations) {
    const relate: Relate = (to) => {
      const { one, invoice: own } = to as { one: { invoice(link: object): object }; invoice: typeof invoice };
      return { invoice: { above: one.invoice({ from: own.parent, to: own.id }) } };
    };
    return { relations: defineRelations({ invoice }, relate) };
  }
  const link = { fields: [invoice.parent], references: [invoice.id] } as never;
  return { schema: { invoice, links: orm.relations(invoice, ({ one }) => ({ above: one(invoice, link) })) } };
}

const withParents = (db: object) =>
  (db as { query: { invoice: { findMany(query: object): unknown } } }).query.invoice.findMany({
    with: { above: true },
  });

const drizzleOnSqlite: Open = async (as, isJoined) => {
  const key = { kind: 'snowflake', as } as const;
  const invoice = lite.sqliteTable('invoice', {
    id: sqliteKey(key).primaryKey(),
    parent: sqliteKey.ref(key).references((): lite.AnySQLiteColumn => invoice.id),
    title: lite.text(),
    total: lite.integer(),
    created: lite.text(),
  });
  const client = new Database(':memory:').exec(FILL.join(';'));
  const db = withKeys(onSqlite({ client, ...relationsOf(invoice) }), options);
  return {
    run: () => (isJoined ? withParents(db) : db.select().from(invoice)),
    close: () => db.$client.close(),
  };
};

const drizzleOnPostgres =
  (url: string): Open =>
  async (as, isJoined) => {
    const key = { kind: 'snowflake', as } as const;
    const invoice = pg.pgTable('invoice', {
      id: pgKey(key).primaryKey(),
      parent: pgKey.ref(key).references((): pg.AnyPgColumn => invoice.id),
      title: pg.text(),
      total: pg.integer(),
      created: pg.timestamp(),
    });
    const db = withKeys(onPostgres({ connection: url, ...relationsOf(invoice) }), options);
    await db.$client.query(FILL.join(';'));
    return {
      run: () => (isJoined ? withParents(db) : db.select().from(invoice)),
      close: () => db.$client.end(),
    };
  };

async function lineOf(name: string, open: Open, isJoined: boolean): Promise<Line> {
  const [ours, plain] = [await open('public', isJoined), await open('string', isJoined)];
  const line = {
    what: `1,000 ${isJoined ? 'joined ' : ''}rows with public keys through ${name}`,
    against: 'plain keys',
    target: 1 / 1.25,
  };
  return compare(line, { ours: ROWS, rounds: 151, staysWarm: true }, ours, plain).finally(() =>
    Promise.all([ours.close(), plain.close()]),
  );
}

async function* linesOf(name: string, open: Open): AsyncGenerator<Line> {
  for (const isJoined of [false, true]) yield await lineOf(name, open, isJoined);
}

export async function* publicColumnLines(): AsyncGenerator<Line> {
  yield* linesOf('Drizzle on SQLite', drizzleOnSqlite);
  yield* linesOf('TypeORM on SQLite', typeorm(IN_MEMORY));
  const server = await startPostgres().catch(
    (error) => void console.warn(`SKIPPED PostgreSQL: ${error.message}`),
  );
  if (!server) return;
  try {
    yield* linesOf('Drizzle on PostgreSQL', drizzleOnPostgres(server.url));
    yield* linesOf('TypeORM on PostgreSQL', typeorm({ type: 'postgres', url: server.url }));
  } finally {
    await server.stop();
  }
}
