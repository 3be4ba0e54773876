// An API that shows only public ids. In this folder, with PUBLIC_ID_SECRET set:
// npx prisma generate && npx prisma db push && npx tsx main.ts
import type { AddressInfo } from 'node:net';
import { PrismaBetterSqlite3 } from '@prisma/adapter-better-sqlite3';
import express, { type ErrorRequestHandler } from 'express';
import { KeyflakeError } from 'keyflake';
import { keyflake, keysOf } from 'keyflake/prisma';
import { PrismaClient } from './generated/client.js';

const PAGE = 3;

const adapter = new PrismaBetterSqlite3({ url: process.env.DATABASE_URL ?? 'file:shop.db' });
const db = new PrismaClient({ adapter }).$extends(
  keyflake({
    adapter,
    models: {
      Customer: 'snowflake',
      Order: 'snowflake',
      // 1, 2, 3 for each customer, and meant to be seen.
      'Order.number': { kind: 'ticket', scope: 'customerId', gapless: true, publicName: false },
      Line: 'uuidv7',
    },
    publicIds: {
      secret: process.env.PUBLIC_ID_SECRET ?? '',
      prefixes: { Customer: 'cus', Order: 'ord', Line: 'lin' },
    },
  }),
);
const keys = keysOf(db);
const include = { customer: true, lines: true };
const app = express().use(express.json());

app.post('/customers', async (request, response) => {
  const customer = await db.customer.create({ data: { name: request.body.name } });
  response.status(201).json(keys.toPublic('Customer', customer));
});

app.post('/orders', async (request, response) => {
  const { customerId, lines = [] } = keys.fromPublic<{ customerId?: bigint; lines?: { sku: string }[] }>(
    'Order',
    request.body,
  );
  if (!customerId || !(await db.customer.count({ where: { id: customerId } })))
    return response.status(404).json({});
  const data = { customerId, lines: { create: lines.map(({ sku }) => ({ sku })) } };
  const order = await db.$transaction((tx) => tx.order.create({ data, include }));
  return response.status(201).json(keys.toPublic('Order', order));
});

app.get('/orders/:id', async (request, response) => {
  const id = keys.fromPublic<bigint>('Order', request.params.id);
  const order = await db.order.findUnique({ where: { id }, include });
  response.status(order ? 200 : 404).json(order ? keys.toPublic('Order', order) : {});
});

// The cursor is the last id of the page before.
app.get('/orders', async ({ query: { after } }, response) => {
  const where = after ? { id: { gt: keys.fromPublic<bigint>('Order', after) } } : {};
  response.json(
    keys.toPublic('Order', await db.order.findMany({ where, orderBy: { id: 'asc' }, take: PAGE })),
  );
});

// A raw or forged id looks like one that does not exist. An id in a field that takes none is a bad request.
const STATUSES: Record<string, number> = { INVALID_PUBLIC_ID: 404, UNDECLARED: 400 };
const answerBadId: ErrorRequestHandler = (error: unknown, _, response, next) => {
  const status = error instanceof KeyflakeError && STATUSES[error.code];
  return status ? response.status(status).json({}) : next(error);
};

const server = app.use(answerBadId).listen(Number(process.env.PORT ?? 3000), '127.0.0.1', () => {
  console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
});
// Disconnecting gives the lease back.
process.once('SIGTERM', () => server.close(() => db.$disconnect()));
