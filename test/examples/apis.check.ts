import { randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { heldLeases, scratchFolder, sql } from '../support/databases.js';
import { start, succeed, times, tsx } from '../support/helpers.js';

const STARTERS = {
  async NestJS(options) {
    await succeed('npx', ['tsc', '-p', 'examples/nestjs']);
    return start('node', [resolve('.cache/nestjs/main.js')], options);
  },
  async Prisma(options) {
    await succeed('npx', ['prisma', 'db', 'push'], { ...options, cwd: 'examples/prisma' });
    return start(...tsx('examples/prisma/main.ts', [], options));
  },
};

test.each(Object.keys(STARTERS))('the %s API shows no raw key, and takes none', async (name) => {
  const cwd = scratchFolder();
  const secret = randomBytes(32).toString('base64');
  const settings = { PORT: '0', PUBLIC_ID_SECRET: secret, DATABASE_URL: `file:${cwd}/shop.db` };
  const service = await STARTERS[name]({
    cwd,
    env: { ...process.env, CHECKPOINT_DISABLE: '1', ...settings },
  });
  onTestFinished(() => void service.child.kill('SIGKILL'));
  await expect.poll(() => service.output.stdout + service.output.stderr).toMatch(/^http/);
  const seen = [];
  async function call(path, body) {
    const post = {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    };
    const response = await fetch(service.output.stdout.trim() + path, body && post);
    seen.push(await response.text());
    return response.ok ? JSON.parse(seen.at(-1)) : response.status;
  }

  const customers = [await call('/customers', { name: 'A' }), await call('/customers', { name: 'B' })];
  expect(Object.keys(customers[0]).sort()).toEqual(['id', 'name']);
  const orders = [];
  for (let at = 0; at < 5; at++)
    orders.push(await call('/orders', { customerId: customers[at % 2].id, lines: [{ sku: 'tea' }] }));
  expect(orders).toEqual(
    times(5, (at) => ({
      id: expect.stringMatching(/^ord_[\w-]{22}$/),
      number: 1 + Math.floor(at / 2),
      customerId: customers[at % 2].id,
      customer: customers[at % 2],
      lines: [{ id: expect.stringMatching(/^lin_[\w-]{32}$/), sku: 'tea', orderId: orders[at].id }],
    })),
  );
  expect(await call(`/orders/${orders[3].id}`)).toEqual(orders[3]);
  const first = await call('/orders');
  const pages = [first, await call(`/orders?after=${first.at(-1).id}`)];
  expect(pages.map((page) => page.map(({ id }) => id))).toEqual(
    [orders.slice(0, 3), orders.slice(3)].map((page) => page.map(({ id }) => id)),
  );

  const url = `sqlite:${cwd}/shop.db`;
  const raw = (
    await sql(url, 'SELECT id FROM "order" UNION ALL SELECT id FROM customer UNION ALL SELECT id FROM line')
  ).map(({ id }) => id);
  const bad = [
    [`/orders/${raw[0]}`],
    [`/orders/${customers[0].id}`],
    [`/orders/${orders[0].id.slice(0, -1)}`],
    [`/orders?after=${raw[0]}`],
    ['/orders', { customerId: raw[5] }],
  ];
  for (const args of bad) expect(await call(...args)).toBe(404);
  expect([raw.length, raw.filter((key) => seen.join().includes(key))]).toEqual([12, []]);

  service.child.kill();
  await service.done;
  expect(await heldLeases(url)).toEqual([]);
});

test('existing ids on NestJS: Zod parses one, a bad one is a 404, and an old link is redirected', async () => {
  await succeed('npx', ['tsc', '-p', 'examples/nestjs']);
  const cwd = scratchFolder();
  const env = { ...process.env, PORT: '0', PUBLIC_ID_SECRET: randomBytes(32).toString('base64') };
  const service = start('node', [resolve('.cache/nestjs/existing-ids.js')], { cwd, env });
  onTestFinished(() => void service.child.kill('SIGKILL'));
  await expect.poll(() => service.output.stdout + service.output.stderr).toMatch(/^http/);
  await sql(`sqlite:${cwd}/users.db`, "INSERT INTO user (name) VALUES ('A'), ('B')");
  const users = `${service.output.stdout.trim()}/users`;
  const get = (id) => fetch(`${users}/${id}`, { redirect: 'manual' });
  const add = (invitedBy) =>
    fetch(users, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ name: 'C', invitedBy }),
    });

  const old = await get(2);
  const id = old.headers.get('location').slice('/users/'.length);
  expect(old.status).toBe(301);
  expect(await (await get(id)).json()).toEqual({
    id: expect.stringMatching(/^usr_/),
    name: 'B',
    invitedBy: null,
  });
  expect(await (await add(id)).json()).toMatchObject({ name: 'C', invitedBy: id });
  const refused = await Promise.all([get(3), get(id.slice(0, -1)), add('3'), add({ in: [1] })]);
  expect(refused.map(({ status }) => status)).toEqual([404, 404, 400, 400]);
});
