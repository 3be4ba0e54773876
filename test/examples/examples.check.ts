import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { describeOn, freshDatabase, SQL, scratchFolder } from '../support/databases.js';
import { start, succeed, times, tsx } from '../support/helpers.js';

const SNOWFLAKE = expect.stringMatching(/^\d{18,19}$/);
const firstJson = (output) => JSON.parse(output.split('\n')[0]);

describeOn(SQL, 'npm start', (kind) => {
  test('counts no collision, with the restarted process on the worker id of the killed one', async () => {
    const output = await succeed('npm', [
      'start',
      '--',
      ...(kind === 'sqlite' ? [] : [await freshDatabase(kind)]),
    ]);
    const [, rows, orders] = /rows +(\d+) \((\d+) orders/.exec(output).map(Number);
    expect([rows, orders >= 500]).toEqual([3 * orders, true]);
    expect(output).toMatch(/workers +4\ncollisions +0\n/);
    expect(output).toMatch(/^p1 .*(worker \d) .*\np1 restarted .*\1 /m);
    expect(output).toMatch(/Speed on SQLite/);
  });
});

test('Drizzle', async () => {
  expect(await succeed(...tsx('examples/drizzle.ts', [], { cwd: scratchFolder() }))).toMatch(
    /orderId: (\d{18,19}n),\s+order: \{ id: \1,/,
  );
});

test.each(['typeorm', 'kysely'])('%s', async (name) => {
  expect(firstJson(await succeed(...tsx(`examples/${name}.ts`, [], { cwd: scratchFolder() })))).toMatchObject(
    { id: SNOWFLAKE },
  );
});

describeOn(['mongodb'], 'examples', (kind) => {
  test('MongoDB', async () => {
    expect(await succeed(...tsx('examples/mongodb.ts', [await freshDatabase(kind)]))).toMatch(
      /_id: \d{18,19}n,\s+customer: new UUID/,
    );
  });

  test('Mongoose', async () => {
    const order = firstJson(await succeed(...tsx('examples/mongoose.ts', [await freshDatabase(kind)])));
    expect(order).toMatchObject({ _id: SNOWFLAKE, customer: { _id: SNOWFLAKE, code: 'A-17' } });
  });
});

test('the HTTP service shows only public ids, and pages by them', async () => {
  const env = { ...process.env, PORT: '0', PUBLIC_ID_SECRET: randomBytes(32).toString('base64') };
  const service = start(...tsx('examples/http-service.ts', [], { cwd: scratchFolder(), env }));
  onTestFinished(async () => {
    service.child.kill();
    await service.done;
  });
  await expect.poll(() => service.output.stdout).toMatch(/^http/);
  const call = async (path, body) => {
    const response = await fetch(service.output.stdout.trim() + path, body && { method: 'POST', body });
    return { status: response.status, body: await response.json() };
  };

  const created = [];
  for (let index = 0; index < 7; index++)
    created.push((await call('/orders', JSON.stringify({ item: `item ${index}` }))).body);
  expect(created).toEqual(
    times(7, (index) => ({ id: expect.stringMatching(/^ord_[\w-]{22}$/), item: `item ${index}` })),
  );
  expect(await call(`/orders/${created[3].id}`)).toEqual({ status: 200, body: created[3] });

  const pages = [(await call('/orders?limit=3')).body];
  while (pages.at(-1).next) pages.push((await call(`/orders?limit=3&after=${pages.at(-1).next}`)).body);
  expect(pages.map((page) => page.orders)).toEqual([
    created.slice(0, 3),
    created.slice(3, 6),
    created.slice(6),
  ]);

  const bad = [
    [`/orders/${created[0].id.slice(0, -1)}`],
    ['/orders/1'],
    ['/orders?after=1'],
    ['/orders?limit=0'],
    ['/orders', '{'],
    ['/orders', ' '.repeat(2000)],
  ];
  expect((await Promise.all(bad.map((args) => call(...args)))).map(({ status }) => status)).toEqual([
    404, 404, 400, 400, 400, 413,
  ]);
});
