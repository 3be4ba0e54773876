import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { succeed } from '../support/helpers.js';

// A name, once released, stays.
const EXPORTS = {
  keyflake: `KeyflakeError createPublicIds createSnowflake createTickets decodeObjectId decodeSnowflake decodeTypeId decodeUlid decodeUuid encodeSnowflake
    keyRange leaseSnowflake objectId recoverStore snowflakeRange typeId ulid uuidFromBytes uuidToBytes uuidV1 uuidV4 uuidV6 uuidV7`,
  'keyflake/stores':
    'd1Store libsqlStore mariadbStore memoryStore mongoStore mysqlStore pgliteStore postgresJsStore postgresStore prismaAdapterStore sqlStore sqliteStore storeSchema',
  'keyflake/flickr': 'addFlickrServer flickrTickets',
  'keyflake/typeorm': 'KeyColumn ObjectId ObjectIdKey SnowflakeId TicketId UuidId keyColumn keysOf withKeys',
  'keyflake/prisma': 'bigIntReplacer guardClient keyflake keysOf',
  'keyflake/prisma8': 'bigIntReplacer keyflakeContract keysOf withKeys',
  'keyflake/mongodb': 'keyedCollection keysOf pkFactory',
  'keyflake/mongoose': 'keyflake keysOf',
  'keyflake/drizzle': 'asPublic keysOf mysqlKey pgKey sqliteKey withKeys',
  'keyflake/kysely': 'keysOf withKeys',
  'keyflake/kit': `KeyCodec KeyField KeyflakeError bigIntReplacer bindIntegersExactly checkKeyOptions checkOptions choiceOptionsOf comparisonsIn createKeys defaultStore invalidOption isPaddedInText keySpec
    mapKeys noteSentKey onceFor publicSpelling quote readIntegersExactly releaseWide requirePart scrubError sqlAccess storedSpelling warn wrapMethod`,
  'keyflake/testing': 'adapterSuite assertNoRawKeys storeSuite useTestKeys',
};

const evaluate = async (script) => JSON.parse(await succeed('node', ['--input-type=commonjs', '-e', script]));

test('these are all the subpaths', () => {
  const subpaths = Object.keys(JSON.parse(readFileSync('package.json', 'utf8')).exports);
  expect(subpaths.map((path) => path.replace('.', 'keyflake'))).toEqual([
    ...Object.keys(EXPORTS),
    'keyflake/package.json',
  ]);
});

test.each(Object.entries(EXPORTS))('%s exports the same names to ESM and CommonJS', async (name, list) => {
  const script = `import('${name}').then((esm) => console.log(JSON.stringify([esm, require('${name}')].map((each) => Object.keys(each).sort()))))`;
  expect(await evaluate(script)).toEqual([list.split(/\s+/), list.split(/\s+/)]);
});

test('the root and the stores load no other package', async () => {
  const loaded = await evaluate(
    "require('keyflake'); require('keyflake/stores'); require('keyflake/flickr'); require('keyflake/kit'); require('keyflake/testing'); console.log(JSON.stringify(Object.keys(require.cache)))",
  );
  expect(loaded.filter((path) => !path.includes('dist/cjs'))).toEqual([]);
});
