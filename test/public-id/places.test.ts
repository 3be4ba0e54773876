// toPublic and fromPublic know, or refuse.
import fc from 'fast-check';
import { createPublicIds } from 'keyflake';
import { expect, test } from 'vitest';
import { key, openKeys } from '../kit/host.js';
import { recordWarnings, times, typed } from '../support/helpers.js';

const secret = crypto.getRandomValues(new Uint8Array(32));
const idsOf = (entity) => createPublicIds({ entity, kind: 'snowflake', secret });
const unplaced = (name) => typed('UNSUPPORTED', new RegExp(`${name} might hold a key`));

function shop(settings, kind = 'ticket', host = {}) {
  const id = key(kind, { isId: true });
  const entities = {
    invoice: {
      id,
      total: {},
      customerId: { references: { entity: 'customer' } },
      lines: { relation: 'line' },
    },
    customer: { id, name: {} },
    line: { id, sku: {} },
    profile: { user: { references: { entity: 'customer' }, isId: true } },
  };
  return openKeys(entities, { options: { publicIds: { secret, ...settings } }, host }).handle;
}

test.each([true, false])("with strict: %s, a nested customer's id never becomes an invoice's", (strict) => {
  const keys = shop({ strict });
  for (const value of [
    { id: 1, customer: { id: 2 } },
    { id: 1, buyer: { id: 2 } },
    { buyer: { id: 2 } },
    { data: [{ id: 2, name: 'a' }] },
  ])
    expect(() => keys.toPublic('invoice', value)).toThrow(unplaced('(customer|buyer|data)'));
  expect(keys.toPublic('invoice', { id: 1, buyer: { id: 2 } }, { buyer: 'customer' })).toEqual({
    id: idsOf('invoice').encode(1),
    buyer: { id: idsOf('customer').encode(2) },
  });
});

test('a cursor or a renamed column is an error if strict, a warning if not, and converted once it is named', () => {
  const warnings = recordWarnings();
  const page = { invoices: [{ id: 1 }], nextCursor: 1, count: 7 };
  const shown = idsOf('invoice').encode(1);
  expect(() => shop({ strict: true }).toPublic('invoice', page)).toThrow(unplaced('nextCursor'));
  expect(() => shop({ strict: true }).toPublic('invoice', { totalCount: 1, account: 1 })).toThrow(
    unplaced('account'),
  );
  expect(() => shop({}).toPublic('invoice', page, { strict: true })).toThrow(unplaced('nextCursor'));
  expect(times(2, () => shop({}).toPublic('invoice', page).nextCursor)).toEqual([1, 1]);
  expect(warnings).toEqual([expect.stringMatching(/nextCursor might hold a key/)]);
  const keys = shop({ strict: true });
  expect(keys.toPublic('invoice', page, { nextCursor: 'invoice' })).toEqual({
    invoices: [{ id: shown }],
    nextCursor: shown,
    count: 7,
  });
  expect(keys.toPublic('invoice', page, { nextCursor: false }).nextCursor).toBe(1);

  for (const input of [{ after: shown }, { after: '1' }, { buyer: { id: shown } }])
    expect(() => keys.fromPublic('invoice', input)).toThrow(unplaced('(after|buyer)'));
  expect(
    keys.fromPublic('invoice', { after: shown, where: { id: shown }, take: 5 }, { after: 'invoice' }),
  ).toEqual({
    after: '1',
    where: { id: '1' },
    take: 5,
  });
});

test('text that people typed is no key, whatever it looks like; a bigint in a plain column might be', () => {
  const keys = shop({ strict: true }, 'snowflake');
  const digits = '924803631318831000';
  for (const name of [digits, { id: digits }]) {
    expect(keys.toPublic('customer', { name })).toEqual({ name });
    expect(keys.fromPublic('customer', { name })).toEqual({ name });
  }
  for (const name of [BigInt(digits), [{ _id: digits }]])
    expect(() => keys.toPublic('customer', { name })).toThrow(unplaced('(name|_id)'));
});

test('a count beside its rows stays a number, and a table that is keyed by a reference has its id', () => {
  const keys = shop({ strict: true });
  expect(keys.toPublic('invoice', [[{ id: 1 }], 1])).toEqual([[{ id: idsOf('invoice').encode(1) }], 1]);
  expect(keys.toPublic('profile', 5)).toBe(idsOf('customer').encode(5));
});

test("an instance is a row of its class's entity, under any name", () => {
  class Customer {
    id = 2;
  }
  const keys = shop({ strict: true }, 'ticket', {
    entityOfRow: (row) => (row instanceof Customer ? 'customer' : undefined),
  });
  expect(keys.toPublic('invoice', { buyer: new Customer() }).buyer.id).toBe(idsOf('customer').encode(2));
});

test('a prefix whose name fits nothing is refused, with the nearest', () => {
  expect(() => shop({ prefixes: { Invoices: 'inv' } })).toThrow(
    typed('INVALID_OPTION', /"Invoices".*nearest is invoice;/),
  );
  expect(() => shop({ prefixes: { customer: 'cus', zebra: 'z' } })).toThrow(
    typed('INVALID_OPTION', /"zebra".*the names are/),
  );
});

test('fromPublic reads input that shares its parts once', () => {
  const input = times(60, () => 0).reduce((inner) => ({ OR: [inner, inner] }), {
    id: idsOf('invoice').encode(1),
  });
  const read = shop({}).fromPublic('invoice', input);
  expect(read.OR[0]).toBe(read.OR[1]);
});

/** A result as a service might build it. A key is `{ of, key }` until the shape is rendered. */
const anyKey = (of) => fc.integer({ min: 1001, max: 9999 }).map((small) => ({ of, small }));
const { result } = fc.letrec((tie) => ({
  line: fc.record({ id: anyKey('line'), sku: fc.constant('a') }, { requiredKeys: ['id'] }),
  customer: fc.record({ id: anyKey('customer'), name: fc.constant('b') }, { requiredKeys: ['id'] }),
  invoice: fc.record(
    {
      id: anyKey('invoice'),
      total: fc.constant(7),
      customerId: anyKey('customer'),
      lines: fc.array(tie('line'), { maxLength: 2 }),
      buyer: tie('customer'),
      firstLine: anyKey('line'),
    },
    { requiredKeys: [] },
  ),
  page: fc.record(
    {
      items: fc.array(tie('invoice'), { maxLength: 2 }),
      customers: fc.array(tie('customer'), { maxLength: 2 }),
      nextCursor: anyKey('invoice'),
      count: fc.constant(3),
    },
    { requiredKeys: [] },
  ),
  result: fc.oneof(
    tie('invoice'),
    tie('page'),
    anyKey('invoice'),
    fc.tuple(fc.array(tie('invoice'), { maxLength: 2 }), fc.constant(3)),
    fc.record({ data: tie('page') }),
  ),
}));
const PLACES = {
  items: 'invoice',
  data: 'invoice',
  customers: 'customer',
  buyer: 'customer',
  firstLine: 'line',
  nextCursor: 'invoice',
};

function render(shape, show) {
  if (Array.isArray(shape)) return shape.map((each) => render(each, show));
  if (typeof shape !== 'object') return shape;
  return shape.of
    ? show(shape)
    : Object.fromEntries(Object.entries(shape).map(([name, each]) => [name, render(each, show)]));
}

test.each(['ticket', 'snowflake'])(
  'generated results with %s keys show no raw key and no wrong entity',
  (kind) => {
    const rawOf = ({ small }) => (kind === 'ticket' ? small : 924803631318831000n + BigInt(small));
    const publicOf = (each) => idsOf(each.of).encode(rawOf(each));
    const [strict, lax] = [shop({ strict: true }, kind), shop({}, kind)];
    recordWarnings();
    const attempt = (run) =>
      Promise.resolve()
        .then(run)
        .catch((error) => void expect(error).toEqual(unplaced('')));
    return fc.assert(
      fc.asyncProperty(result, fc.subarray(Object.keys(PLACES)), async (shape, named) => {
        const [value, wanted] = [render(shape, rawOf), render(shape, publicOf)];
        expect(strict.toPublic('invoice', value, PLACES)).toEqual(wanted);
        if (!Array.isArray(shape))
          expect(strict.fromPublic('invoice', wanted, PLACES)).toEqual(
            render(shape, (each) => `${rawOf(each)}`),
          );

        // With fewer names it may refuse, and without strict it may also leave a key raw. Nothing else.
        const places = Object.fromEntries(named.map((name) => [name, PLACES[name]]));
        const sure = await attempt(() => strict.toPublic('invoice', value, places));
        if (sure) expect(sure).toEqual(wanted);
        const guessed = await attempt(() => lax.toPublic('invoice', value, places));
        const allowed = (each) => expect.toBeOneOf([publicOf(each), rawOf(each), `${rawOf(each)}`]);
        if (guessed) expect(guessed).toEqual(render(shape, allowed));
      }),
      { numRuns: 1000 },
    );
  },
);
