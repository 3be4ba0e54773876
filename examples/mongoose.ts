// npx tsx examples/mongoose.ts mongodb://localhost/shop
import { keyflake } from 'keyflake/mongoose';
import mongoose, { Schema } from 'mongoose';

const [url] = process.argv.slice(2);
if (!url) throw new Error('Give a MongoDB URL.');
await mongoose.connect(url);

const Customer = mongoose.model(
  'Customer',
  new Schema({ _id: BigInt, code: String }).plugin(keyflake, { id: 'snowflake' }),
);
const Order = mongoose.model(
  'Order',
  new Schema({ _id: BigInt, customer: { type: BigInt, ref: 'Customer' } }).plugin(keyflake, {
    id: 'snowflake',
  }),
);

const customer = await Customer.create({ code: 'A-17' });
const order = await Order.create({ customer: customer._id });
console.log(JSON.stringify(await Order.findById(order.id).populate('customer')));

await mongoose.disconnect();
