import { DataSource } from 'typeorm';
import { onTestFinished, test } from 'vitest';
import { describeOn, SQL } from '../support/databases.js';
import { connectionOptions } from '../typeorm/support.js';
import { expectTwinsToAgree, KEY_TYPES, loadAdapter, PUBLIC, twinDatabase } from './twins.js';
import { twinEntities, typeormCase } from './typeorm-cases.js';

describeOn(SQL, 'TypeORM', (kind) => {
  test.each(['string', 'bigint', 'number', 'public', 'small'])(
    'a query means the same with keys as %s',
    async (as) => {
      const type = KEY_TYPES[as];
      async function open(keyType, key, withKeys, keyOf) {
        const options = {
          ...connectionOptions(await twinDatabase(kind, keyType)),
          entities: twinEntities(key),
        };
        const source = await new DataSource(withKeys(options, { publicIds: PUBLIC.publicIds })).initialize();
        onTestFinished(() => source.destroy());
        return (choices) => typeormCase(source, keyOf, choices);
      }
      const { keyColumn, withKeys } = await loadAdapter('typeorm');
      const plainKey = (name) => ({ type: name === 'ulid' ? 'varchar' : 'bigint', primary: true });
      await expectTwinsToAgree({
        // Each driver reads a plain bigint in one type, and a save must be given that one.
        plain: await open(undefined, plainKey, (options) => options, kind === 'sqlite' ? Number : String),
        keyed: await open(
          type,
          (name) =>
            keyColumn(
              name === 'ulid' ? name : { kind: type.kind, as: type.as, publicName: PUBLIC.publicName },
            ),
          withKeys,
          type.keyOf,
        ),
        type,
        share: 1 / 3,
      });
    },
    3_600_000,
  );
});
