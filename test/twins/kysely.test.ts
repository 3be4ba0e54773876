import { ParseJSONResultsPlugin } from 'kysely';
import { onTestFinished, test } from 'vitest';
import { openKysely } from '../kysely/open.js';
import { describeOn, SQL } from '../support/databases.js';
import { kyselyCase } from './kysely-cases.js';
import { expectTwinsToAgree, KEY_TYPES, loadAdapter, twinDatabase } from './twins.js';

describeOn(SQL, 'Kysely', (kind) => {
  test.each(['string', 'bigint', 'number', 'padded'])(
    'a query means the same with keys as %s',
    async (as) => {
      const type = KEY_TYPES[as];
      const choice = { kind: type.kind, as };
      const options = {
        tables: { orders: choice, line: choice, page: choice, doc: 'ulid' },
        references: { 'line.order_id': 'orders', 'page.doc_id': 'doc' },
      };
      async function open(url, withKeys, keyOf) {
        const db = openKysely(kind, url, options, { plugins: [new ParseJSONResultsPlugin()] }, withKeys);
        onTestFinished(() => db.destroy());
        return (choices) => kyselyCase({ db, kind, keyOf, isText: as === 'padded' }, choices);
      }
      await expectTwinsToAgree({
        // better-sqlite3 binds a number as a real.
        plain: await open(await twinDatabase(kind), (dialect) => dialect, BigInt),
        keyed: await open(await twinDatabase(kind, type), (await loadAdapter('kysely')).withKeys, type.keyOf),
        type,
        share: 1 / 4,
      });
    },
    3_600_000,
  );
});
