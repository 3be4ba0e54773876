// One table of numbered bills through each adapter. The workers load this too, so it imports no test runner.
// Its numbers have no unique index, so that a repeat would be stored, and seen.
export const BILL_ID = { kind: 'uuidv7', publicName: 'bill' };

export const BILLS = [
  'CREATE TABLE IF NOT EXISTS bill (id VARCHAR(36) PRIMARY KEY, tenant VARCHAR(400) NOT NULL, number INTEGER NOT NULL, note VARCHAR(50) UNIQUE)',
  'CREATE INDEX bill_number ON bill (tenant, number)',
];

const ADAPTERS = {
  typeorm: () => import('keyflake/typeorm'),
  drizzle: () => import('keyflake/drizzle'),
  kysely: () => import('keyflake/kysely'),
  prisma: () => import('keyflake/prisma'),
};
const loadAdapter = (name) => ADAPTERS[name]();

export const bound = (keys, entity) => ({
  ...keys,
  toPublic: (value) => keys.toPublic(entity, value),
  fromPublic: (input) => keys.fromPublic(entity, input),
});

let savepoints = 0;

async function inSavepoint(writer, body) {
  const name = `s${savepoints++}`;
  await writer.raw(`SAVEPOINT ${name}`);
  try {
    await body(writer);
  } catch (error) {
    await writer.raw(`ROLLBACK TO SAVEPOINT ${name}`);
    throw error;
  }
}

export const OPENERS = {
  async typeorm(kind, url, ticket, options) {
    const { DataSource, EntitySchema } = await import('typeorm');
    const { keyColumn, keysOf, withKeys } = await loadAdapter('typeorm');
    const Bill = new EntitySchema({
      name: 'bill',
      columns: {
        id: keyColumn(BILL_ID),
        tenant: { type: 'varchar' },
        number: keyColumn(
          { kind: 'ticket', unique: false, ...ticket },
          { primary: false, type: 'int', as: 'number' },
        ),
        note: { type: 'varchar', nullable: true },
      },
    });
    const place = {
      sqlite: { type: 'better-sqlite3', database: url.slice('sqlite:'.length), timeout: 60_000 },
      mysql: { type: 'mysql', url, extra: { allowPublicKeyRetrieval: true } },
      postgres: { type: 'postgres', url },
    }[kind];
    const source = await new DataSource(
      withKeys({ ...place, entities: [Bill], poolSize: 2 }, options),
    ).initialize();
    const writer = (manager) => ({
      insert: (rows) => manager.insert(Bill, rows),
      upsert: (row) => manager.upsert(Bill, row, ['note']),
      next: (options) => keysOf(manager).next(Bill, options),
      raw: (text) => manager.query(text),
      savepoint: (body) => manager.transaction((inner) => body(writer(inner))),
    });
    return {
      ...writer(source.manager),
      client: source,
      stored: () => source.manager.find(Bill),
      keys: bound(keysOf(source), Bill),
      transaction: (body, level) =>
        source.transaction(...(level ? [level.toUpperCase()] : []), (manager) => body(writer(manager))),
      close: () => source.destroy(),
    };
  },

  async drizzle(kind, url, ticket, options) {
    const { openDrizzle, DIALECTS } = await import('../drizzle/open.js');
    const { sql } = await import('drizzle-orm');
    const { keysOf, withKeys, ...helpers } = await loadAdapter('drizzle');
    const { table, text } = DIALECTS[kind];
    const key = helpers[`${kind === 'postgres' ? 'pg' : kind}Key`];
    const number = key({ kind: 'ticket', as: 'number', unique: false, ...ticket }, { type: 'int' }).notNull();
    const bill = table('bill', { id: key(BILL_ID).primaryKey(), tenant: text(), number, note: text() });
    // The transactions of better-sqlite3 cannot wait.
    const { db, close } = await openDrizzle(
      kind === 'sqlite' ? 'libsql' : kind,
      url,
      { bill },
      options,
      {},
      withKeys,
    );
    const writer = (tx) => ({
      insert: async (rows) => tx.insert(bill).values(rows),
      upsert: async (row) => DIALECTS[kind].upsert(tx.insert(bill).values(row), bill.note, row),
      next: (options) => keysOf(tx).next(bill, options),
      raw: async (text) => tx.execute(sql.raw(text)),
      savepoint: (body) => tx.transaction((inner) => body(writer(inner))),
    });
    const transaction = (body, isolationLevel) =>
      db.transaction((tx) => body(writer(tx)), isolationLevel && { isolationLevel });
    const stored = async () => db.select().from(bill);
    return { ...writer(db), client: db, stored, keys: bound(keysOf(db), bill), transaction, close };
  },

  async kysely(kind, url, ticket, options) {
    const { openKysely, upsert } = await import('../kysely/open.js');
    const { sql } = await import('kysely');
    const tables = {
      bill: BILL_ID,
      'bill.number': { kind: 'ticket', as: 'number', unique: false, ...ticket },
    };
    const { keysOf, withKeys } = await loadAdapter('kysely');
    const db = openKysely(kind, url, { tables, ...options }, {}, withKeys);
    const writer = (tx) => ({
      insert: (rows) => tx.insertInto('bill').values(rows).execute(),
      upsert: (row) => upsert(kind, tx.insertInto('bill').values(row), 'note', row).execute(),
      next: (options) => keysOf(tx).next('bill', options),
      raw: (text) => sql.raw(text).execute(tx),
      savepoint: (body) => inSavepoint(writer(tx), body),
    });
    const transaction = (body, level) =>
      (level ? db.transaction().setIsolationLevel(level) : db.transaction()).execute((tx) =>
        body(writer(tx)),
      );
    const stored = () => db.selectFrom('bill').selectAll().execute();
    return {
      ...writer(db),
      client: db,
      stored,
      keys: bound(keysOf(db), 'bill'),
      transaction,
      close: () => db.destroy(),
    };
  },

  async prisma(kind, url, ticket, options) {
    const { keyflake, keysOf } = await loadAdapter('prisma');
    const { PrismaClient } = await {
      sqlite: () => import('../prisma/generated/sqlite/client/client.ts'),
      mysql: () => import('../prisma/generated/mysql/client/client.ts'),
      postgres: () => import('../prisma/generated/postgres/client/client.ts'),
    }[kind]();
    const adapter = (await import('../prisma/adapters.js')).ADAPTERS[kind](url);
    const models = { Bill: BILL_ID, 'Bill.number': { kind: 'ticket', unique: false, ...ticket } };
    const db = new PrismaClient({ adapter }).$extends(keyflake({ adapter, models, ...options }));
    const writer = (tx) => ({
      insert: async (data) => tx.bill.createMany({ data }),
      upsert: (create) => tx.bill.upsert({ where: { note: create.note }, create, update: { ...create } }),
      next: (options) => keysOf(tx).next('Bill', options),
      raw: async (text) => tx.$queryRawUnsafe(text),
      // Prisma 6 has no savepoints.
      savepoint: (body) =>
        tx.$transaction ? tx.$transaction((inner) => body(writer(inner))) : body(writer(tx)),
    });
    const pascalCase = (level) => level?.replace(/(?:^| )(\w)/g, (_, letter) => letter.toUpperCase());
    return {
      ...writer(db),
      client: db,
      stored: () => db.bill.findMany(),
      keys: bound(keysOf(db), 'Bill'),
      transaction: (body, level) =>
        db.$transaction((tx) => body(writer(tx)), {
          maxWait: 60_000,
          timeout: 60_000,
          isolationLevel: pascalCase(level),
        }),
      close: () => db.$disconnect(),
    };
  },
};
