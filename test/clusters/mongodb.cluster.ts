import { keyedCollection } from 'keyflake/mongodb';
import { keyflake } from 'keyflake/mongoose';
import { MongoClient } from 'mongodb';
import mongoose from 'mongoose';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { doctor } from '../support/doctor.js';
import { expectDistinct, recordEvents, times } from '../support/helpers.js';
import { command, shardedMongodb } from './sharded-mongodb.js';

const servers = [];
let urls;
beforeAll(async () => {
  ({ urls } = await shardedMongodb((server) => servers.unshift(server) && server));
}, 300_000);
afterAll(() => Promise.all(servers.map((server) => server.stop())));

const SHARD_KEYS = { hashed: { _id: 'hashed' }, ranged: { _id: 1 }, tenant: { tenant: 1 } };
const FIELDS = {
  number: { kind: 'ticket', as: 'number', unique: false },
  serial: { kind: 'ticket', as: 'number', strict: true, unique: false },
  ofTenant: { kind: 'ticket', as: 'number', scope: 'tenant', unique: false },
};

/** Each gives something with `insertMany`, `updateOne` and `findOne`. */
const OPENERS = {
  mongodb(url, name, id) {
    const client = new MongoClient(url);
    onTestFinished(() => client.close());
    return keyedCollection(client.db(), name, { id, fields: FIELDS });
  },
  mongoose(url, name, id) {
    const connection = mongoose.createConnection(url);
    onTestFinished(() => connection.close());
    const paths = {
      _id: BigInt,
      tenant: String,
      note: String,
      number: Number,
      serial: Number,
      ofTenant: Number,
    };
    return connection.model(name, new mongoose.Schema(paths).plugin(keyflake, { id, fields: FIELDS }), name);
  },
};

/** A ranged collection is split where the rows of a test will fall on both sides. */
async function shard(name, kind) {
  const collection = `keyflake.${name}`;
  await command(urls[0], { shardCollection: collection, key: SHARD_KEYS[kind] });
  if (kind === 'hashed') return;
  const min = kind === 'tenant' ? { tenant: 't1' } : { _id: 10n };
  await command(urls[0], { split: collection, middle: min });
  await command(urls[0], { moveChunk: collection, find: min, to: 'second' });
}

describe.each(Object.keys(OPENERS))('%s behind mongos', (library) => {
  describe.each(Object.keys(SHARD_KEYS))('with a %s shard key', (kind) => {
    test.each(['snowflake', 'ticket'])('writers on each router insert and upsert by %s', async (id) => {
      const [name, events] = [`${library}_${kind}_${id}`, recordEvents()];
      await shard(name, kind);
      const writers = await Promise.all(urls.map((url) => OPENERS[library](url, name, id)));
      const writing = writers.map(async (writer, index) => {
        const tenant = `t${index}`;
        await writer.insertMany(times(20, () => ({ tenant })));
        for (const _ of [1, 2])
          await writer.updateOne({ tenant, note: 'one' }, { $set: { note: 'one' } }, { upsert: true });
      });
      await Promise.all(writing);

      const found = writers[0].find({});
      const stored = await (found.toArray?.() ?? found.lean());
      for (const field of ['_id', 'number', 'serial'])
        expectDistinct(
          stored.map((row) => row[field]),
          42,
        );
      expectDistinct(
        stored.map(({ tenant, ofTenant }) => `${tenant} ${ofTenant}`),
        42,
      );
      expect((await writers[1].findOne({ _id: `${stored[0]._id}` }))._id).toBe(stored[0]._id);
      expect(events.filter(({ type }) => !type.startsWith('lease-'))).toEqual([]);
    });
  });
});

test('doctor tells of ranged keys, of what it cannot see, and of a store that is sharded wrongly', async () => {
  await command(urls[0], { shardCollection: 'other.orders', key: { _id: 1 } });
  await command(urls[0], { shardCollection: 'other.keyflake_leases', key: { owner: 1 } });
  expect((await doctor(urls[0].replace('/keyflake', '/other'))).found).toEqual([
    'serious sharded-store keyflake_leases',
    'note unseen-quorum The database',
    'note ranged-shard-key orders',
  ]);
});
