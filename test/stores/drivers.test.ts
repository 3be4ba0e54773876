import { createClient } from '@libsql/client';
import { PrismaLibSql } from '@prisma/adapter-libsql';
import { createTickets } from 'keyflake';
import { libsqlStore, postgresJsStore, prismaAdapterStore, sqliteStore } from 'keyflake/stores';
import { storeSuite } from 'keyflake/testing';
import postgres from 'postgres';
import { describe, expect, test } from 'vitest';
import { ADAPTERS as PRISMA_ADAPTERS } from '../prisma/adapters.js';
import { suiteTest } from '../support/adapter-suite.js';
import { describeOn, freshDatabase, storeAt } from '../support/databases.js';
import { times } from '../support/helpers.js';

const suiteOn = (kind, storeOn) =>
  storeSuite({
    test: suiteTest,
    async open(count) {
      const url = await freshDatabase(kind);
      return Promise.all(times(count, () => storeOn(url)));
    },
  });
const fileUrl = (url) => url.replace('sqlite:', 'file:');

describeOn(['postgres'], 'postgres.js', (kind) =>
  suiteOn(kind, (url) => postgresJsStore(postgres(url, { transform: postgres.camel }))),
);

const ADAPTERS = {
  ...PRISMA_ADAPTERS,
  sqlite: (url) => new PrismaLibSql({ url: fileUrl(url), intMode: 'bigint' }),
};
describeOn(Object.keys(ADAPTERS), 'a Prisma driver adapter', (kind) =>
  suiteOn(kind, (url) => prismaAdapterStore(ADAPTERS[kind](url))),
);

describe('libsql', () => {
  suiteOn('sqlite', (url) => libsqlStore(createClient({ url: fileUrl(url) })));

  test('shares its counters with better-sqlite3', async () => {
    const url = await freshDatabase('sqlite');
    const next = (store) => createTickets({ store, name: 'n', strict: true }).next();
    const store = await libsqlStore(createClient({ url: fileUrl(url) }));
    const first = await next(store).finally(() => store.close());
    expect([first, await next(await storeAt(url))]).toEqual([1n, 2n]);
  });
});

const nodeSqlite = process.getBuiltinModule('node:sqlite');
describe.skipIf(!nodeSqlite)('node:sqlite', () =>
  suiteOn('sqlite', (url) => sqliteStore(new nodeSqlite.DatabaseSync(url.slice('sqlite:'.length)))),
);
