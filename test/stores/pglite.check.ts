import { join } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import { pgliteStore } from 'keyflake/stores';
import { storeSuite } from 'keyflake/testing';
import { afterAll, describe } from 'vitest';
import { suiteTest } from '../support/adapter-suite.js';
import { scratchFolder } from '../support/databases.js';

describe('PGlite', () => {
  // Making a database takes seconds, so one is emptied for each test.
  const path = join(scratchFolder(afterAll), 'db');
  let database;
  afterAll(() => database?.close());
  storeSuite({
    test: suiteTest,
    async open(count) {
      database ??= new PGlite(path);
      const store = await pgliteStore(database);
      await store.close();
      const own = new PGlite(`${path}.keyflake`);
      await own
        .exec('DROP TABLE IF EXISTS keyflake.keyflake_leases, keyflake.keyflake_counters')
        .finally(() => own.close());
      return Array(count).fill({ ...store });
    },
  });
});
