import { ParseJSONResultsPlugin } from 'kysely';
import { onTestFinished, test } from 'vitest';
import { openKysely } from '../kysely/open.js';
import { describeOn, SQL } from '../support/databases.js';
import { kyselyCase } from './kysely-cases.js';
import { expectTwinsToAgree, loadAdapter, OFFSET, twinDatabase } from './twins.js';

describeOn(SQL, 'Kysely', (kind) => {
  test.each([
    ['string', String],
    ['bigint', BigInt],
  ])(
    'a query means the same with keys as %s',
    async (as, format) => {
      const snowflake = { kind: 'snowflake', as };
      const options = {
        tables: { orders: snowflake, line: snowflake, page: snowflake, doc: 'ulid' },
        references: { 'line.order_id': 'orders', 'page.doc_id': 'doc' },
      };
      async function open(offset, withKeys, keyOf) {
        const db = openKysely(
          kind,
          await twinDatabase(kind, offset),
          options,
          { plugins: [new ParseJSONResultsPlugin()] },
          withKeys,
        );
        onTestFinished(() => db.destroy());
        return (choices) => kyselyCase(db, kind, keyOf, choices);
      }
      await expectTwinsToAgree({
        // better-sqlite3 binds a number as a real.
        plain: await open(0n, (dialect) => dialect, BigInt),
        keyed: await open(OFFSET, (await loadAdapter('kysely')).withKeys, (small) =>
          format(OFFSET + BigInt(small)),
        ),
        format,
        share: 1 / 2,
      });
    },
    3_600_000,
  );
});
