// Writes, has the primary step down before the driver's monitor can hear of it, and writes again.
// Prints both ids. One client for each process, since the adapters mend the driver for all of them.
import { createTickets } from 'keyflake';
import { keyedCollection, pkFactory } from 'keyflake/mongodb';
import { keyflake } from 'keyflake/mongoose';
import { mongoStore } from 'keyflake/stores';
import { MongoClient } from 'mongodb';
import mongoose from 'mongoose';

const [name, url] = process.argv.slice(2);
// After its first handshake the monitor stays deaf for this long.
const deaf = { minHeartbeatFrequencyMS: 3000 };
const upsert = { upsert: true, returnDocument: 'after' };

const CLIENTS = {
  async store() {
    const client = new MongoClient(url, deaf);
    const tickets = createTickets({ store: mongoStore(client.db()), name, strict: true, timeoutMs: 60_000 });
    return [client, () => tickets.next()];
  },
  async keyedCollection() {
    const client = new MongoClient(url, deaf);
    const collection = await keyedCollection(client.db(), name, { id: 'snowflake' });
    return [client, async (n) => (await collection.findOneAndUpdate({ n }, { $set: { n } }, upsert))._id];
  },
  async pkFactory() {
    const client = new MongoClient(url, { ...deaf, pkFactory: pkFactory('snowflake'), useBigInt64: true });
    return [client, async (n) => (await client.db().collection(name).insertOne({ n })).insertedId];
  },
  async mongoose() {
    const connection = await mongoose.createConnection(url, deaf).asPromise();
    const schema = new mongoose.Schema({ n: Number }).plugin(keyflake, { id: 'snowflake' });
    const Model = connection.model(name, schema);
    return [connection, async (n) => (await Model.findOneAndUpdate({ n }, { n }, upsert).lean())._id];
  },
};

const admin = await MongoClient.connect(url);
const [client, write] = await CLIENTS[name]();
console.log(`${await write(1)}`);
await admin.db('admin').command({ replSetStepDown: 1, secondaryCatchUpPeriodSecs: 0, force: true });
console.log(`${await write(2)}`);
await Promise.all([client.close(), admin.close()]);
