// One table of numbered bills through each adapter. The workers load this too, so it imports no test runner.
export const BILLS = [
  'CREATE TABLE bill (id VARCHAR(36) PRIMARY KEY, tenant VARCHAR(400) NOT NULL, number INTEGER NOT NULL, note VARCHAR(50) UNIQUE)',
  'CREATE INDEX bill_number ON bill (tenant, number)',
];

export const OPENERS = {
  async typeorm(kind, url, ticket) {
    const { DataSource, EntitySchema } = await import('typeorm');
    const { keyColumn, withKeys } = await import('keyflake/typeorm');
    const Bill = new EntitySchema({
      name: 'bill',
      columns: {
        id: keyColumn('uuidv7'),
        tenant: { type: 'varchar' },
        number: keyColumn({ kind: 'ticket', ...ticket }, { primary: false, type: 'int', as: 'number' }),
        note: { type: 'varchar', nullable: true },
      },
    });
    const place = {
      sqlite: { type: 'better-sqlite3', database: url.slice('sqlite:'.length), timeout: 60_000 },
      mysql: { type: 'mysql', url, extra: { allowPublicKeyRetrieval: true } },
      postgres: { type: 'postgres', url },
    }[kind];
    const source = await new DataSource(withKeys({ ...place, entities: [Bill] })).initialize();
    const writer = (manager) => ({
      insert: (rows) => manager.insert(Bill, rows),
      upsert: (row) => manager.upsert(Bill, row, ['note']),
    });
    return {
      ...writer(source.manager),
      transaction: (body) => source.transaction((manager) => body(writer(manager))),
      close: () => source.destroy(),
    };
  },

  async drizzle(kind, url, ticket) {
    const { openDrizzle, DIALECTS } = await import('../drizzle/open.js');
    const { key, table, text } = DIALECTS[kind];
    const number = key({ kind: 'ticket', as: 'number', ...ticket }, { type: 'int' });
    const bill = table('bill', { id: key('uuidv7').primaryKey(), tenant: text(), number, note: text() });
    // The transactions of better-sqlite3 cannot wait.
    const { db, close } = await openDrizzle(kind === 'sqlite' ? 'libsql' : kind, url, { bill });
    const writer = (tx) => ({
      insert: async (rows) => tx.insert(bill).values(rows),
      upsert: async (row) => DIALECTS[kind].upsert(tx.insert(bill).values(row), bill.note, row),
    });
    return { ...writer(db), transaction: (body) => db.transaction((tx) => body(writer(tx))), close };
  },

  async kysely(kind, url, ticket) {
    const { openKysely, upsert } = await import('../kysely/open.js');
    const tables = { bill: 'uuidv7', 'bill.number': { kind: 'ticket', ...ticket } };
    const db = openKysely(kind, url, { tables });
    const writer = (tx) => ({
      insert: (rows) => tx.insertInto('bill').values(rows).execute(),
      upsert: (row) => upsert(kind, tx.insertInto('bill').values(row), 'note', row).execute(),
    });
    const transaction = (body) => db.transaction().execute((tx) => body(writer(tx)));
    return { ...writer(db), transaction, close: () => db.destroy() };
  },

  async prisma(kind, url, ticket) {
    const { keyflake } = await import('keyflake/prisma');
    const { PrismaClient } = await {
      sqlite: () => import('../prisma/generated/sqlite/client/client.ts'),
      mysql: () => import('../prisma/generated/mysql/client/client.ts'),
      postgres: () => import('../prisma/generated/postgres/client/client.ts'),
    }[kind]();
    const adapter = (await import('../prisma/adapters.js')).ADAPTERS[kind](url);
    const models = { Bill: 'uuidv7', 'Bill.number': { kind: 'ticket', ...ticket } };
    const db = new PrismaClient({ adapter }).$extends(keyflake({ adapter, models }));
    const writer = ({ bill }) => ({
      insert: (data) => bill.createMany({ data }),
      upsert: (create) => bill.upsert({ where: { note: create.note }, create, update: {} }),
    });
    return {
      ...writer(db),
      transaction: (body) => db.$transaction((tx) => body(writer(tx)), { maxWait: 60_000, timeout: 60_000 }),
      close: () => db.$disconnect(),
    };
  },
};
