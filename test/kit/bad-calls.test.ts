// Each option of each adapter is given each kind of junk. The call may work, or fail with a typed error.
import Database from 'better-sqlite3';
import { drizzle } from 'drizzle-orm/better-sqlite3';
import * as drizzleKeys from 'keyflake/drizzle';
import { checkKeyOptions, createKeys, keySpec } from 'keyflake/kit';
import * as kysely from 'keyflake/kysely';
import * as mongodb from 'keyflake/mongodb';
import * as mongooseKeys from 'keyflake/mongoose';
import * as prisma from 'keyflake/prisma';
import * as typeorm from 'keyflake/typeorm';
import { Kysely, SqliteDialect } from 'kysely';
import mongoose from 'mongoose';
import { expect, test } from 'vitest';
import { recordWarnings } from '../support/helpers.js';

const JUNK = [
  undefined,
  null,
  true,
  0,
  60000,
  5n,
  '',
  'text',
  [],
  [null],
  {},
  { a: null },
  () => {},
  new Date(0),
];
const secret = crypto.getRandomValues(new Uint8Array(32));
const dialect = () => new SqliteDialect({ database: new Database() });
const host = { client: {}, entities: () => [], describe() {}, store() {}, access() {} };
const handle = kysely.keysOf(
  new Kysely({
    dialect: kysely.withKeys(dialect(), { tables: { orders: 'uuidv7' }, publicIds: { secret } }),
  }),
);

const each = (names, call) =>
  Object.fromEntries(names.split(' ').map((name) => [name, (junk) => call({ [name]: junk })]));
const CALLS = {
  options: {
    whole: (junk) => checkKeyOptions(junk, 'x'),
    ...each('store lease publicIds', (given) => checkKeyOptions(given, 'x')),
  },
  lease: each('layout namespace workerIds leaseMs timeoutMs owner maxClockSkewMs', (lease) =>
    kysely.withKeys(dialect(), { client: new Database(), tables: { orders: 'snowflake' }, lease }),
  ),
  publicIds: each('secret previousSecrets prefixes', (given) =>
    checkKeyOptions({ publicIds: { secret, ...given } }, 'x'),
  ),
  choice: {
    whole: (junk) => keySpec(junk, 'x'),
    prefix: (prefix) => keySpec({ kind: 'typeid', prefix }, 'x'),
  },
  ticket: each('kind generator as publicName counter scope startAbove jump', (given) =>
    kysely.withKeys(dialect(), { client: new Database(), tables: { orders: { kind: 'ticket', ...given } } }),
  ),
  host: {
    whole: (junk) => createKeys(junk),
    ...each('client describe store access', (given) => createKeys({ ...host, ...given })),
  },
  kysely: {
    dialect: (junk) => kysely.withKeys(junk, { tables: {} }),
    whole: (junk) => kysely.withKeys(dialect(), junk),
    keysOf: kysely.keysOf,
    ...each('client tables references', (given) =>
      kysely.withKeys(dialect(), { client: new Database(), tables: { orders: 'ticket' }, ...given }),
    ),
  },
  drizzle: {
    db: (junk) => drizzleKeys.withKeys(junk),
    keysOf: drizzleKeys.keysOf,
    table: (junk) => drizzleKeys.keysOf(drizzleKeys.withKeys(drizzle())).next(junk),
    column: (junk) => drizzleKeys.pgKey('ticket', junk),
    ...each('name type length', (given) => drizzleKeys.pgKey('ticket', given)),
  },
  typeorm: {
    keysOf: typeorm.keysOf,
    column: (junk) => typeorm.keyColumn('ticket', junk),
    decorator: typeorm.UuidId,
    ...each('type transformer as', (given) => typeorm.keyColumn('ticket', given)),
  },
  prisma: {
    whole: prisma.keyflake,
    keysOf: prisma.keysOf,
    client: (junk) => prisma.keyflake({ models: {} })(junk),
  },
  mongodb: {
    id: (junk) => mongodb.pkFactory(junk),
    db: (junk) => mongodb.keyedCollection(junk, 'a', {}),
    keysOf: mongodb.keysOf,
  },
  mongoose: {
    schema: (junk) => mongooseKeys.keyflake(junk, { id: 'ulid' }),
    keysOf: mongooseKeys.keysOf,
    ...each('id fields', (given) => new mongoose.Schema({}).plugin(mongooseKeys.keyflake, given)),
  },
  handle: {
    entity: (junk) => handle.next(junk),
    options: (junk) => handle.next('orders', junk),
    toPublic: (junk) => handle.toPublic('orders', junk),
    fromPublic: (junk) => handle.fromPublic('orders', junk),
    ...each('field count', (given) => handle.next('orders', given)),
  },
};

test.each(Object.keys(CALLS))('junk for %s gets no bare error', async (group) => {
  recordWarnings();
  const bare = [];
  for (const [name, call] of Object.entries(CALLS[group])) {
    for (const [at, junk] of JUNK.entries()) {
      try {
        await call(junk);
      } catch (error) {
        if (error.name !== 'KeyflakeError') bare.push(`${name}, junk ${at}: ${error.message}`);
      }
    }
  }
  expect(bare).toEqual([]);
});
