// One id at the edge of a program, and the test helper that looks for raw keys.
import { assertNoRawKeys, useTestKeys } from 'keyflake/testing';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { key, openKeys } from '../kit/host.js';
import { recordEvents, typed } from '../support/helpers.js';
import { idsOf, secret } from './support.js';

const prefixes = { User: 'usr', Order: 'ord', Note: '' };
const user = idsOf('User', { prefix: 'usr' }).encode;
const invalid = (cause) => typed('INVALID_PUBLIC_ID', cause);

function open(settings) {
  const entities = {
    User: { id: key('increment', { isId: true, as: 'number' }) },
    Order: { id: key('snowflake', { isId: true, as: 'bigint' }) },
    Note: { id: key('uuidv7', { isId: true, isBinary: true }) },
    Country: { id: key({ kind: 'increment', publicName: false }, { isId: true, as: 'number' }) },
  };
  return openKeys(entities, { options: { publicIds: { secret, prefixes, ...settings } } }).handle;
}

test('parseId takes text only, and says what is wrong with the rest', () => {
  const keys = open();
  expect([keys.parseId('User', user(7)), keys.parseId('Country', '7')]).toEqual([7, 7]);
  const causes = [
    ['7', /raw key/],
    [7, /raw key/],
    [{ in: [1, 2] }, /not text/],
    [[user(7)], /not text/],
    [undefined, /not text/],
    [` ${user(7)}`, /spaces/],
    [user(7).slice(0, -1), /cut short/],
    [user(7).slice(4), /does not begin with usr_/],
    [idsOf('Order', { prefix: 'ord' }).encode(7), /prefix is that of Order/],
    [idsOf('Order', { prefix: 'usr' }).encode(7), /altered/],
    ['x'.repeat(1_000_000), /does not begin/],
  ];
  for (const [text, cause] of causes) expect(() => keys.parseId('User', text)).toThrow(invalid(cause));
  for (const text of [7, 'seven', '9007199254740993'])
    expect(() => keys.parseId('Country', text)).toThrow(invalid());
  expect(() => keys.parseId('User', '7')).toThrow(expect.objectContaining({ status: 404, statusCode: 404 }));
});

test('fromPublic refuses a filter where one id belongs, also without strict', () => {
  for (const keys of [open(), open({ strict: false })]) {
    for (const input of [
      { in: [1, 2] },
      { $ne: null },
      { gt: 0 },
      { not: null },
      [{ $gt: 0 }],
      true,
      7,
      { id: true },
    ])
      expect(() => keys.fromPublic('Order', input), JSON.stringify(input)).toThrow(invalid());
    expect([keys.fromPublic('Order', undefined), keys.fromPublic('Order', {})]).toEqual([undefined, {}]);
  }
});

test('an old link is taken up to the limit, with an event, and only by parseId and idSchema', () => {
  const [keys, events] = [open({ acceptRawUpTo: { User: 52_000 } }), recordEvents()];
  expect(keys.parseId('User', '52000')).toBe(52_000);
  expect(keys.idSchema('User')['~standard'].validate('1')).toEqual({ value: 1 });
  expect(events).toEqual(
    ['52000', '1'].map((raw) => ({ type: 'raw-key-accepted', publicName: 'User', key: raw })),
  );
  for (const text of ['52001', '0', '-1', '1e3', '007', 5])
    expect(() => keys.parseId('User', text)).toThrow(invalid());
  for (const use of [
    () => keys.parseId('Order', '1'),
    () => keys.fromPublic('User', '1'),
    () => keys.resolve('1'),
  ])
    expect(use).toThrow(invalid());
  expect(() => open({ acceptRawUpTo: { Users: 5 } })).toThrow(typed('INVALID_OPTION', /nearest is User/));
});

test('resolve finds the entity, with a prefix or without, and storedId gives what the column holds', () => {
  const [keys, uuid] = [open(), '017f22e2-79b0-7cc3-98c4-dc0c0c07398f'];
  const note = keys.toPublic('Note', uuid);
  expect([keys.resolve(user(7)), keys.resolve(note)]).toEqual([
    { entity: 'User', id: 7 },
    { entity: 'Note', id: uuid },
  ]);
  expect(() => keys.resolve({ $ne: null })).toThrow(invalid());
  expect([keys.storedId('User', user(7)), keys.storedId('User', 7)]).toEqual([7n, 7n]);
  expect(keys.storedId('Note', note).toString('hex')).toBe(uuid.replaceAll('-', ''));
});

test('idSchema is a field of a Zod object', () => {
  const id = open().idSchema('User');
  const body = z.object({ id, others: z.array(id), boss: z.optional(id) });
  expect(body.parse({ id: user(7), others: [user(8)] })).toEqual({ id: 7, others: [8] });
  expect(body.safeParse({ id: '7', others: [] }).error.issues).toMatchObject([
    { path: ['id'], message: expect.stringMatching(/raw key/) },
  ]);
  expect(z.toJSONSchema(body).properties.id).toMatchObject({
    type: 'string',
    pattern: expect.stringMatching(/^\^usr_/),
  });
});

test('assertNoRawKeys finds a test key in a slug, a token or JSON, and passes an innocent response', async () => {
  const keys = open();
  expect(() => assertNoRawKeys(keys, {})).toThrow(typed('NOT_SET_UP', /useTestKeys/));
  const testKeys = useTestKeys();
  onTestFinished(testKeys.restore);
  const [order, note] = [await keys.next('Order'), await keys.next('Note')];
  const shown = { user: keys.toPublic('User', 12), order: keys.toPublic('Order', order) };
  const base64 = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');

  const leaks = [
    { slug: `tea-${order}` },
    { slug: 'how-to-brew-12' },
    { links: ['/users/12/orders'] },
    { authorId: 12 },
    { token: `${base64({ alg: 'HS256' })}.${base64({ user: { id: 12 } })}.c2ln` },
    { next: `/orders?after=${encodeURIComponent(btoa(`Order:${order}`))}` },
    { rounded: Number(order) },
    { [note.toUpperCase()]: 1 },
    JSON.stringify({ meta: JSON.stringify({ sub: '12' }) }),
    new Error(`No order ${order}`),
  ];
  for (const response of leaks)
    for (const given of [keys, testKeys])
      expect(() => assertNoRawKeys(given, response)).toThrow(/The raw key/);
  const innocent = {
    ...shown,
    count: 12,
    title: '12 teas',
    at: new Date('2026-12-12T12:12:12Z'),
    token: base64({ id: shown.user }),
  };
  for (const response of [innocent, JSON.stringify(innocent)]) assertNoRawKeys(keys, response);
  expect(() => assertNoRawKeys(keys, new Response('{}'))).toThrow(typed('INVALID_OPTION', /awaited/));
});
