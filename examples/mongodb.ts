// npx tsx examples/mongodb.ts mongodb://localhost/shop
import { keyedCollection } from 'keyflake/mongodb';
import { MongoClient, type UUID } from 'mongodb';

const [url] = process.argv.slice(2);
if (!url) throw new Error('Give a MongoDB URL.');
const client = new MongoClient(url);

const orders = await keyedCollection<{ customer: UUID }>(client.db(), 'orders', { id: 'snowflake' });
const customers = await keyedCollection<{ _id: UUID; code: string }>(client.db(), 'customers', {
  id: 'uuidv7',
});

const customer = await customers.findOneAndUpdate(
  { code: 'A-17' },
  { $set: { code: 'A-17' } },
  { upsert: true, returnDocument: 'after' },
);
const { insertedId } = await orders.insertOne({ customer: customer?._id as UUID });
console.log(await orders.findOne({ _id: insertedId }));

await client.close();
