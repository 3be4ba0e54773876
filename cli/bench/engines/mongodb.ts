// The benchmark's collections on MongoDB.
import type { Document } from 'mongodb';
import { drivers } from '../../../adapters/stores/open.js';
import { detailsOf } from '../../../src/errors.js';
import { type Engine, freshTableName, MB, payloadOf, type Settings } from '../engine.js';
import type { KeyValue } from '../keys.js';

const UNAUTHORIZED = 13;

interface ServerStatus {
  wiredTiger?: { cache?: Record<string, number> };
}

export async function mongodbEngine(url: string, settings: Settings): Promise<Engine> {
  const { MongoClient, ObjectId, UUID } = await drivers.mongodb();
  const client = new MongoClient(url, { maxPoolSize: settings.writers, serverSelectionTimeoutMS: 5000 });
  const admin = (command: object) =>
    client
      .db('admin')
      .command(command)
      .catch((error): Document => (detailsOf(error).code === UNAUTHORIZED ? {} : Promise.reject(error)));
  const cache = async () => ((await admin({ serverStatus: 1 })) as ServerStatus).wiredTiger?.cache ?? {};
  const { version } = await admin({ buildInfo: 1 }).catch((error) =>
    client.close().then(() => Promise.reject(error)),
  );
  const payload = payloadOf(settings);

  return {
    name: 'MongoDB',
    version: String(version),
    target: { kind: 'mongodb', location: url },
    cacheBytes: (await cache())['maximum bytes configured'] ?? 0,
    notes: [
      'MongoDB has no auto-increment, so the baseline is ascending integers from the client. A key affects only the _id index.',
      'Table size is before compression, and index size is on disk. Cache counters cover the whole server.',
    ],
    async openTable({ column }, existing) {
      const name = existing ?? freshTableName();
      const collection = existing ? client.db().collection(name) : await client.db().createCollection(name);
      if (settings.index && !existing) await collection.createIndex({ customer: 1 });
      const idOf = (key: KeyValue) =>
        typeof key !== 'object' ? key : column === 'uuid' ? new UUID(key) : new ObjectId(key);
      return {
        name,
        storage: 'heap',
        prepareInsert(rows) {
          const documents = rows.map(
            ({ key, customer }): Document => ({ _id: idOf(key), customer, payload }),
          );
          return () => collection.insertMany(documents);
        },
        read: async (keys) =>
          (await collection.find({ _id: { $in: keys.map(idOf) } } as Document).toArray()).length,
        count: () => collection.countDocuments(),
        async counters() {
          const { 'pages read into cache': read = null, 'bytes written from cache': written } = await cache();
          return { 'pages read': read, 'MB written': written === undefined ? null : written / MB };
        },
        async sizes() {
          // Sizes on disk are those of the latest checkpoint.
          await admin({ fsync: 1 });
          const stats = await collection.aggregate([{ $collStats: { storageStats: {} } }]).next();
          const { size, totalIndexSize } = (stats?.storageStats ?? {}) as Record<string, number>;
          return { tableBytes: Number(size), indexBytes: Number(totalIndexSize), pageFill: null };
        },
        drop: async () => void (await collection.drop()),
      };
    },
    close: () => client.close(),
  };
}
