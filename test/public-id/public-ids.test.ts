import { createCipheriv, hkdfSync, randomBytes } from 'node:crypto';
import { ObjectId, UUID } from 'bson';
import fc from 'fast-check';
import { createPublicIds } from 'keyflake';
import { describe, expect, test } from 'vitest';
import { keyWrap } from '../../src/public-id/key-wrap.js';
import { times, typed } from '../support/helpers.js';

const secret = 'kT3vQ9xL0pZb7RmW2yHc5NfJ8aUe1GdS4oXi6BqE/+k=';
const hex = (text) => Buffer.from(text, 'hex');

const SAMPLES = [
  ['snowflake', 794354201395200009n],
  ['ticket', 1n],
  ['uuid', '019b76da-a800-7cc3-98c4-dc0c0c07398f'],
  ['objectid', '6955b900a1b2c3d4e5000001'],
];

test.each([
  [
    'c37b7e6492584340bed12207808941155068f738',
    '138bdeaa9b8fa7fc61f97742e72248ee5ae6ae5360d1ae6a5f54f373fa543b6a',
  ],
  ['466f7250617369', 'afbeb0f07dfbf5419200f2ccb50bb24f'],
])('the wrap gives the answer of RFC 5649, section 6, for %s', (plain, wrapped) => {
  const wrap = keyWrap(hex('5840df6e29b02af1ab493b705bf16ea1ae8338f4dcc176a8'), plain.length / 2);
  const {
    plain: bytes,
    offsets: [at],
  } = wrap.unwrap(hex(wrapped));
  expect([wrap.wrap(hex(plain)), bytes.subarray(at, at + plain.length / 2)]).toEqual([
    hex(wrapped),
    hex(plain),
  ]);
});

test("any 64-bit id is Node's own key wrap under the documented key", () => {
  const ids = createPublicIds({ entity: 'order', kind: 'snowflake', secret });
  const key = Buffer.from(hkdfSync('sha256', secret, 'keyflake public id v1', 'int64:order', 32));
  fc.assert(
    fc.property(fc.bigInt(0n, 2n ** 64n - 1n), (id) => {
      const wrapped = createCipheriv('id-aes256-wrap-pad', key, hex('a65959a6')).update(
        hex(id.toString(16).padStart(16, '0')),
      );
      expect(ids.encode(id)).toBe(wrapped.toString('base64url'));
      expect(ids.decode(ids.encode(`${id}`))).toBe(id);
    }),
  );
});

test('these strings must decode for ever', () => {
  expect(
    SAMPLES.map(([kind, key]) =>
      createPublicIds({ entity: 'order', kind, secret, prefix: 'ord' }).encode(key),
    ),
  ).toMatchInlineSnapshot(`
    [
      "ord_-8Codwz-VsWWe-MgnJhnWQ",
      "ord_7udhcKggj5ZTdWUOYlia0w",
      "ord_chZxS5MWwXACV9V6qTNdZQWOjeyYWfDl",
      "ord_tsWBkrvQBGA67bNCAW7gZGhkhJMcW8Vo",
    ]
  `);
});

describe.each(SAMPLES)('a public %s', (kind, key) => {
  const options = { entity: 'order', kind, secret, prefix: 'ord' };
  const ids = createPublicIds(options);
  const good = ids.encode(key);

  test('has one spelling: any other is refused, and disturbs nothing', () => {
    const alphabet = [...'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_+/= é'];
    const altered = [...good].flatMap((_, at) =>
      alphabet.map((letter) => good.slice(0, at) + letter + good.slice(at + 1)),
    );
    const cut = times(good.length, (length) => good.slice(0, length));
    const foreign = [{ entity: 'user' }, { secret: randomBytes(32) }].map((other) =>
      createPublicIds({ ...options, ...other }).encode(key),
    );
    const others = [
      ...altered,
      ...cut,
      ...foreign,
      `${good}A`,
      `${good}==`,
      `${good}\n`,
      good.repeat(1e5),
      good.slice(4),
      null,
      [good],
    ];
    expect(new Set(others.filter((text) => ids.tryDecode(text) !== undefined))).toEqual(new Set([good]));
    for (const text of [...cut, ...foreign]) {
      expect(() => ids.decode(text)).toThrow(typed('INVALID_PUBLIC_ID'));
      expect(ids.decode(good)).toBe(key);
    }
  });

  test('outlives a rotation of the secret', () => {
    const rotated = createPublicIds({
      ...options,
      secret: randomBytes(32).toString('base64'),
      previousSecrets: [randomBytes(32), `${secret}\n`],
    });
    expect(rotated.encode(key)).not.toBe(good);
    expect([rotated.decode(good), rotated.decode(rotated.encode(key))]).toEqual([key, key]);
  });
});

test('consecutive keys show no order', () => {
  const ids = createPublicIds({ entity: 'order', kind: 'ticket', secret });
  const texts = times(2001, (key) => ids.encode(key));
  expect(texts.filter((text, index) => index > 0 && text > texts[index - 1]).length).toBeCloseTo(1000, -2);
});

test("takes the driver's own ObjectId and UUID, and no rounded number", () => {
  for (const [kind, key] of [
    ['objectid', new ObjectId()],
    ['uuid', new UUID()],
  ]) {
    const ids = createPublicIds({ entity: 'order', kind, secret });
    expect(ids.decode(ids.encode(key))).toBe(`${key}`);
  }
  expect(() => createPublicIds({ entity: 'order', kind: 'snowflake', secret }).encode(2 ** 60)).toThrow(
    typed('PRECISION_LOST'),
  );
});

test.each([
  undefined,
  '',
  'short',
  'a'.repeat(64),
  'abc123'.repeat(8),
  Buffer.alloc(32),
  'please-change-me-before-going-live-2026',
  '0123456789abcdef0123456789ABCDEF',
])('refuses weak secret %#', (weak) =>
  expect(() => createPublicIds({ entity: 'order', kind: 'uuid', secret: weak })).toThrow(
    typed('WEAK_SECRET', /openssl rand/),
  ),
);
