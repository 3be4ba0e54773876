import { sValidator } from '@hono/standard-validator';
import { seed } from 'drizzle-seed';
import { createInsertSchema } from 'drizzle-zod';
import { Hono } from 'hono';
import { createPublicIds, objectId, ulid, uuidV7 } from 'keyflake';
import { keysOf } from 'keyflake/drizzle';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { DIALECTS, openDrizzle } from '../drizzle/open.js';
import { keyflake } from '../support/helpers.js';

const secret = Buffer.from(crypto.getRandomValues(new Uint8Array(32))).toString('base64');
const invoiceId = createPublicIds({ entity: 'invoice', kind: 'snowflake', secret, prefix: 'inv' }).encode(5n);

async function open(options = { publicIds: { secret, prefixes: { invoice: 'inv' } } }, as = 'public') {
  const { table, key, text } = DIALECTS.sqlite;
  const invoice = table('invoice', { id: key({ kind: 'snowflake', as }).primaryKey(), note: text() });
  const doc = table('doc', { id: key('ulid').primaryKey() });
  const { db, close } = await openDrizzle('sqlite', 'sqlite::memory:', { invoice, doc }, options);
  onTestFinished(close);
  db.$client.exec(
    'CREATE TABLE invoice (id INTEGER PRIMARY KEY, note TEXT); CREATE TABLE doc (id TEXT PRIMARY KEY)',
  );
  return { db, invoice, doc, schema: keysOf(db).idSchema(invoice) };
}

test('idSchema takes an id as the outside has it, and gives it as the property holds it', async () => {
  const validate = async (value, ...setUp) => (await open(...setUp)).schema['~standard'].validate(value);
  expect([
    await validate(invoiceId),
    await validate(invoiceId, undefined, 'bigint'),
    await validate(' 5 ', {}, 'bigint'),
  ]).toEqual([{ value: invoiceId }, { value: 5n }, { value: 5n }]);
  for (const bad of ['5', `${invoiceId} `, { id: invoiceId }, undefined])
    expect(await validate(bad)).toEqual({
      issues: [{ message: expect.stringMatching(/not a public id of invoice/) }],
    });
});

test('Hono takes it as a validator, and Zod its JSON Schema', async () => {
  const { schema } = await open();
  const app = new Hono().post('/', sValidator('json', schema), (context) =>
    context.json(context.req.valid('json')),
  );
  const post = (id) =>
    app.request('/', {
      method: 'POST',
      body: JSON.stringify(id),
      headers: { 'content-type': 'application/json' },
    });
  expect([await (await post(invoiceId)).json(), (await post('5')).status]).toEqual([invoiceId, 400]);
  const shape = z.fromJSONSchema(schema['~standard'].jsonSchema.input({ target: 'openapi-3.0' }));
  expect([invoiceId, '5', invoiceId.slice(4)].map((id) => shape.safeParse(id).success)).toEqual([
    true,
    false,
    false,
  ]);
});

test("drizzle-zod knows a key's type, and can be refined with idSchema", async () => {
  const { invoice, doc, schema } = await open();
  expect(
    [{}, { id: ulid() }, { id: {} }].map((row) => createInsertSchema(doc).safeParse(row).success),
  ).toEqual([true, true, false]);
  const insert = createInsertSchema(invoice, {
    id: (text) => text.refine((id) => !schema['~standard'].validate(id).issues),
  });
  expect([{}, { id: invoiceId }, { id: '5' }].map((row) => insert.safeParse(row).success)).toEqual([
    true,
    true,
    false,
  ]);
});

test('drizzle-seed fills a table with the keys that it is given', async () => {
  const { db, invoice, doc } = await open();
  const [invoices, docs] = await Promise.all(
    [invoice, doc].map((table) => keysOf(db).next(table, { count: 5 })),
  );
  await seed(db, { invoice, doc }, { count: 5 }).refine((make) => ({
    invoice: { columns: { id: make.valuesFromArray({ values: invoices, isUnique: true }) } },
    doc: { columns: { id: make.valuesFromArray({ values: docs, isUnique: true }) } },
  }));
  const stored = (table) =>
    db
      .select()
      .from(table)
      .orderBy(table.id)
      .all()
      .map(({ id }) => id);
  expect([stored(invoice), stored(doc)]).toEqual([invoices, docs]);
});

const publicId = (args, env = { KEYFLAKE_SECRET: secret }) =>
  keyflake(['public-id', ...args], { env: { PATH: process.env.PATH, ...env } });

test('keyflake public-id encodes any kind of key, and finds it again in a URL', async () => {
  expect((await publicId(['Encode', ' 5 ', '--entity', 'invoice', '--prefix', 'inv'])).stdout).toBe(
    `${invoiceId}\n`,
  );
  const url = `<https://shop.example/a/${invoiceId}/pdf?x=1>.`;
  expect((await publicId(['decode', url, '--entity', 'customer', '--entity', 'invoice'])).stdout).toBe(
    'invoice 5\n',
  );
  for (const [key, ...flags] of [[uuidV7()], [objectId()], [ulid(), '--ulid']]) {
    const { stdout } = await publicId(['encode', key, '--entity', 'a']);
    expect((await publicId(['decode', '--entity', 'a', ...flags, '--', stdout])).stdout).toBe(`${key}\n`);
  }
});

test('keyflake public-id takes its secrets from the environment alone', async () => {
  const decode = ['decode', invoiceId, '--entity', 'invoice'];
  const other = Buffer.from(crypto.getRandomValues(new Uint8Array(32))).toString('base64');
  expect((await publicId([...decode, '--secret-env', 'S'], { S: other, S_PREVIOUS: secret })).stdout).toBe(
    '5\n',
  );
  expect(await publicId(decode, { KEYFLAKE_SECRET: other })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/INVALID_PUBLIC_ID/),
  });
  for (const given of [['--secret-env', secret], ['--secret', secret], [`--secret=${secret}`]]) {
    const { code, stdout, stderr } = await publicId([...decode, ...given], {});
    expect([code, (stdout + stderr).includes(secret)]).toEqual([1, false]);
  }
});

test('the command reads keys and ids from standard input, under a header too', async () => {
  const env = { ...process.env, KEYFLAKE_SECRET: secret };
  const convert = (direction, input) =>
    keyflake(['public-id', direction, '--entity', 'invoice', '--prefix', 'inv'], { env, input });
  expect((await convert('encode', ' id\r\n----\r\n  5\r\n(1 row)\r\n')).stdout).toBe(`${invoiceId}\n`);
  expect((await convert('decode', `${invoiceId}\n\n${invoiceId}`)).stdout).toBe('5\n5\n');
});
