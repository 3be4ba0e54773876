import { drizzle } from 'drizzle-orm/d1';
import { D1Dialect } from 'kysely-d1';
import { throughDrizzle, throughKysely } from './shop.js';

export default {
  async fetch(request, { DB }) {
    const count = Number(new URL(request.url).searchParams.get('count'));
    const work = count
      ? throughDrizzle(drizzle, DB, count)
      : throughKysely(new D1Dialect({ database: DB }), DB, 'uuidv7');
    return Response.json(await work.catch((error) => error.stack));
  },
};
