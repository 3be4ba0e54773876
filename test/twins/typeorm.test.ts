import { DataSource } from 'typeorm';
import { onTestFinished, test } from 'vitest';
import { describeOn, SQL } from '../support/databases.js';
import { connectionOptions } from '../typeorm/support.js';
import { expectTwinsToAgree, loadAdapter, OFFSET, twinDatabase } from './twins.js';
import { twinEntities, typeormCase } from './typeorm-cases.js';

describeOn(SQL, 'TypeORM', (kind) => {
  test.each([
    ['string', String],
    ['bigint', BigInt],
  ])(
    'a query means the same with keys as %s',
    async (as, format) => {
      async function open(offset, key, withKeys, keyOf) {
        const options = {
          ...connectionOptions(await twinDatabase(kind, offset)),
          entities: twinEntities(key),
        };
        const source = await new DataSource(withKeys(options)).initialize();
        onTestFinished(() => source.destroy());
        return (choices) => typeormCase(source, keyOf, choices);
      }
      const { keyColumn, withKeys } = await loadAdapter('typeorm');
      const plainKey = (name) => ({ type: name === 'ulid' ? 'varchar' : 'bigint', primary: true });
      await expectTwinsToAgree({
        // Each driver reads a plain bigint in one type, and a save must be given that one.
        plain: await open(0n, plainKey, (options) => options, kind === 'sqlite' ? Number : String),
        keyed: await open(
          OFFSET,
          (name) => keyColumn(name, name === 'ulid' ? {} : { as }),
          withKeys,
          (small) => format(OFFSET + BigInt(small)),
        ),
        format,
        share: 1 / 2,
      });
    },
    3_600_000,
  );
});
