// PUBLIC_ID_SECRET=$(openssl rand -base64 32) npx tsx examples/http-service.ts
//   POST /orders {"item": "tea"}     GET /orders/<id>     GET /orders?after=<id>&limit=20
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { createPublicIds } from 'keyflake';
import { SnowflakeId, withKeys } from 'keyflake/typeorm';
import { Column, DataSource, Entity, MoreThan } from 'typeorm';

@Entity()
class Order {
  @SnowflakeId() id!: string;
  @Column('text') item!: string;
}

type Answer = [status: number, body: object];

const MAX_BODY_BYTES = 1024;
const MAX_PAGE = 100;

const publicIds = createPublicIds({
  entity: 'order',
  kind: 'snowflake',
  prefix: 'ord',
  secret: process.env.PUBLIC_ID_SECRET as string,
});
const dataSource = new DataSource(
  withKeys({ type: 'better-sqlite3', database: 'shop.db', entities: [Order], synchronize: true }),
);
const orders = (await dataSource.initialize()).getRepository(Order);

/** The only way that an order leaves the service. */
const present = ({ id, item }: Order) => ({ id: publicIds.encode(id), item });

async function create(request: IncomingMessage): Promise<Answer> {
  if (!(Number(request.headers['content-length']) <= MAX_BODY_BYTES)) {
    return [413, { error: `Send a Content-Length of at most ${MAX_BODY_BYTES}.` }];
  }
  const { item } = Object(await json(request).catch(() => undefined));
  if (typeof item !== 'string') return [400, { error: 'Send JSON such as {"item": "tea"}.' }];
  return [201, present(await orders.save({ item }))];
}

async function show(publicId: string | undefined): Promise<Answer> {
  const id = publicIds.tryDecode(publicId);
  const order = id === undefined ? null : await orders.findOneBy({ id: `${id}` });
  return order ? [200, present(order)] : [404, { error: 'There is no such order.' }];
}

/** The cursor is the last order's public id, so a page is one range scan of the primary key. */
async function list(query: URLSearchParams): Promise<Answer> {
  const after = query.has('after') ? publicIds.tryDecode(query.get('after')) : 0n;
  const limit = Number(query.get('limit') ?? 20);
  if (after === undefined) return [400, { error: '"after" must be the "next" of an earlier page.' }];
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_PAGE)
    return [400, { error: `"limit" must be from 1 to ${MAX_PAGE}.` }];
  const found = await orders.find({
    where: { id: MoreThan(`${after}`) },
    order: { id: 'ASC' },
    take: limit + 1,
  });
  const page = found.slice(0, limit).map(present);
  return [200, { orders: page, next: found.length > limit ? page.at(-1)?.id : null }];
}

async function route(request: IncomingMessage): Promise<Answer> {
  const { pathname, searchParams } = new URL(request.url ?? '/', 'http://localhost');
  if (pathname === '/orders' && request.method === 'POST') return create(request);
  if (request.method !== 'GET') return [405, { error: 'Use GET, or POST /orders.' }];
  return pathname === '/orders' ? list(searchParams) : show(/^\/orders\/(.+)/.exec(pathname)?.[1]);
}

const server = createServer(async (request, response) => {
  const [status, body] = await route(request).catch((error): Answer => {
    console.error(error);
    return [500, { error: 'The request failed.' }];
  });
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
});

server.listen(Number(process.env.PORT ?? 3000), '127.0.0.1', () =>
  console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`),
);
for (const signal of ['SIGINT', 'SIGTERM'])
  process.once(signal, () => server.close(() => dataSource.destroy()));
