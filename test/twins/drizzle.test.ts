import * as my from 'drizzle-orm/mysql-core';
import * as pg from 'drizzle-orm/pg-core';
import * as lite from 'drizzle-orm/sqlite-core';
import { describe, onTestFinished, test } from 'vitest';
import { DIALECTS, openDrizzle } from '../drizzle/open.js';
import { describeOn, SQL } from '../support/databases.js';
import { drizzleCase, twinSchema } from './drizzle-cases.js';
import { expectTwinsToAgree, KEY_TYPES, loadAdapter, PUBLIC, twinDatabase } from './twins.js';

const PLAIN_KEYS = {
  sqlite: () => lite.integer(),
  mysql: () => my.bigint({ mode: 'number' }),
  postgres: () => pg.bigint({ mode: 'number' }),
};

/** Drizzle's own transactions on better-sqlite3 take no async body. */
async function byHand(db, body) {
  db.$client.exec('BEGIN');
  await body(db).finally(() => db.$client.exec('ROLLBACK'));
}

describeOn(SQL, 'Drizzle', (kind) => {
  describe.each(kind === 'sqlite' ? ['sqlite', 'libsql'] : [kind])('through %s', (driver) => {
    test.each(['string', 'bigint', 'number', 'public', 'small'])(
      'a query means the same with keys as %s',
      async (as) => {
        const type = KEY_TYPES[as];
        async function open(keyType, schema, withKeys, keyOf) {
          const { db, close } = await openDrizzle(
            driver,
            await twinDatabase(kind, keyType),
            schema,
            { publicIds: PUBLIC.publicIds },
            {},
            withKeys,
          );
          onTestFinished(close);
          const transaction = (body) => (driver === 'sqlite' ? byHand(db, body) : db.transaction(body));
          return (choices) => drizzleCase({ db, kind, schema, keyOf, transaction }, choices);
        }
        const adapter = await loadAdapter('drizzle');
        const key = adapter[`${kind === 'postgres' ? 'pg' : kind}Key`];
        const choice = (name) =>
          name === 'ulid' ? name : { kind: type.kind, as, publicName: PUBLIC.publicName };
        const plain = (name) => (name === 'ulid' ? DIALECTS[kind].text() : PLAIN_KEYS[kind]());
        const column = (make) => (name) =>
          as === 'small' && name !== 'ulid'
            ? adapter.asPublic(PLAIN_KEYS[kind](), { publicName: PUBLIC.publicName })
            : make(choice(name));
        const keyed = twinSchema(kind, column(key), column(key.ref));
        await expectTwinsToAgree({
          plain: await open(undefined, twinSchema(kind, plain, plain), (db) => db, Number),
          keyed: await open(type, keyed, adapter.withKeys, type.keyOf),
          type,
          share: kind === 'sqlite' ? 1 / 6 : 1 / 3,
        });
      },
      3_600_000,
    );
  });
});
