// Compiled, never run: the types that keyflake's generator gives a Prisma client.
import { keysOf, type PublicId } from 'keyflake/prisma';
import type { PrismaClient } from '../prisma/generated/public-postgres/client/client.js';

declare const db: PrismaClient;
declare const [buyer, order, text]: [PublicId<'Buyer'>, PublicId<'Order'>, string];

const found = await db.buyer.findUniqueOrThrow({
  where: { id: text },
  include: { orders: true, sessions: true },
});
found.id satisfies PublicId<'Buyer'>;
found.age satisfies number;
found.seen satisfies PublicId<'Order'>[];
found.orders[0]?.buyerId satisfies PublicId<'Buyer'> | null | undefined;
// @ts-expect-error a session's id is not a buyer's
found.sessions.map(({ id }) => id) satisfies PublicId<'Buyer'>[];
keysOf(db).parseId('Order', text) satisfies PublicId<'Order'>;

const [group] = await db.order.groupBy({ by: ['buyerId'], _max: { id: true }, _count: { id: true } });
group?._max.id satisfies PublicId<'Order'> | null | undefined;
group?._count.id satisfies number | undefined;

await db.buyer.findMany({
  cursor: { id: buyer },
  take: 5,
  where: { id: { in: [buyer], not: { gt: text } }, seen: { has: order } },
});
await db.buyer.update({
  where: { id: buyer },
  data: { invitedBy: { set: null }, age: { increment: 1 }, seen: { push: order } },
});
await db.bill.findUnique({ where: { buyerId_number: { buyerId: buyer, number: 1 } } });
await db.order.findMany({
  where: { buyerId: { equals: db.order.fields.buyerId } },
  orderBy: { id: 'asc' },
  select: { id: true },
});

// @ts-expect-error a raw key
await db.buyer.findUnique({ where: { id: 1 } });
// @ts-expect-error a raw key in a filter
await db.order.findMany({ where: { id: { not: { gt: 1n } } } });
// @ts-expect-error another entity's
await db.order.findMany({ where: { id: { in: [buyer] } } });
// @ts-expect-error another entity's, for a UUID
await db.session.findMany({ where: { id: { equals: buyer } } });
// @ts-expect-error another entity's, in a nested write
await db.order.create({ data: { buyer: { connect: { id: order } } } });
// @ts-expect-error arithmetic
await db.buyer.updateMany({ data: { id: { increment: 1 } } });
