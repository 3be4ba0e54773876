// One release of a small application, for rehearsal.check.ts: node release.ts <orm> <release> <url> <folder>
// It serves requests until SIGTERM, and prints a dot for each. The first failure ends it.
import { randomUUID } from 'node:crypto';
import { PrismaPg } from '@prisma/adapter-pg';
import { keyflake } from 'keyflake/prisma';
import { keyColumn, withKeys } from 'keyflake/typeorm';
import { DataSource, EntitySchema } from 'typeorm';

const [orm, release, url, folder] = process.argv.slice(2);

async function openTypeorm() {
  const id = {
    narrow: { type: 'int', primary: true, generated: true },
    wide: { type: 'bigint', primary: true, generated: true },
    keyflake: keyColumn('snowflake'),
  }[release];
  const Sale = new EntitySchema({
    name: 'Sale',
    tableName: 'Sale',
    columns: { id, code: { type: 'text' }, seen: { type: 'int' } },
  });
  const options = { type: 'postgres', url, entities: [Sale] };
  const source = await new DataSource(release === 'keyflake' ? withKeys(options) : options).initialize();
  const sales = source.getRepository(Sale);
  return {
    add: (sale) => sales.save(sale),
    newest: async () => (await sales.find({ order: { id: 'DESC' }, take: 1 }))[0],
    touch: (sale) => sales.save({ ...sale, seen: sale.seen + 1 }),
    close: () => source.destroy(),
  };
}

async function openPrisma() {
  const { PrismaClient } = await import(`${folder}/${release}/client.ts`);
  const adapter = new PrismaPg({ connectionString: url });
  const base = new PrismaClient({ adapter });
  const db =
    release === 'keyflake' ? base.$extends(keyflake({ adapter, models: { Sale: 'snowflake' } })) : base;
  return {
    add: (data) => db.sale.create({ data }),
    newest: () => db.sale.findFirst({ orderBy: { id: 'desc' } }),
    touch: ({ id, seen }) => db.sale.update({ where: { id }, data: { seen: seen + 1 } }),
    close: () => db.$disconnect(),
  };
}

let isStopping = false;
process.on('SIGTERM', () => {
  isStopping = true;
});
const app = await (orm === 'typeorm' ? openTypeorm() : openPrisma());
while (!isStopping) {
  await app.add({ code: randomUUID(), seen: 0 });
  await app.touch(await app.newest());
  process.stdout.write('.');
}
await app.close();
