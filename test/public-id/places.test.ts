// toPublic and fromPublic go by the schema, or refuse.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { key, openKeys } from '../kit/host.js';
import { times, typed } from '../support/helpers.js';
import { idsOf, secret } from './support.js';

const undeclared = (text) => typed('UNDECLARED', new RegExp(text, 's'));
const prefixes = { invoice: '', customer: '', line: '' };
const references = { 'invoice.createdBy': 'customer', 'invoice.cents': false, 'line.meta': false };

function shop(settings, [kind, as] = ['ticket', 'number'], host = {}) {
  const id = key(kind, { isId: true, as });
  const entities = {
    invoice: {
      id,
      total: { type: 'int' },
      cents: { type: 'bigint' },
      createdBy: { type: 'bigint' },
      customerId: { references: { entity: 'customer' } },
      lines: { relation: 'line' },
    },
    customer: { id, name: { type: 'text' } },
    line: { id, sku: { type: 'text' }, meta: { type: 'jsonb' } },
    profile: { user: { references: { entity: 'customer' }, isId: true } },
  };
  return openKeys(entities, { options: { publicIds: { secret, prefixes, references, ...settings } }, host })
    .handle;
}

test('a name that the schema lacks is refused if it holds an object, or has the type of a key', () => {
  const keys = shop();
  for (const value of [{ id: 2 }, [{ id: 2 }], [], 7])
    expect(() => keys.toPublic('invoice', { id: 1, buyer: value })).toThrow(
      undeclared('invoice.buyer.*"buyer": false'),
    );
  const harmless = { q: '924803631318831000', isLast: true, next: null, at: new Date(0) };
  expect(keys.toPublic('invoice', harmless)).toEqual(harmless);

  const page = { items: [{ id: 1 }], nextCursor: 1, count: 7 };
  expect(() => keys.toPublic('invoice', page)).toThrow(
    undeclared('"items": false, "nextCursor": false, "count": false'),
  );
  const shown = idsOf('invoice').encode(1);
  expect(keys.toPublic('invoice', page, { items: 'invoice', nextCursor: 'invoice', count: false })).toEqual({
    items: [{ id: shown }],
    nextCursor: shown,
    count: 7,
  });
  expect(shop({ strict: false }).toPublic('invoice', page)).toEqual(page);

  for (const input of [{ after: shown }, { after: '1' }, { buyer: { id: shown } }])
    expect(() => keys.fromPublic('invoice', input)).toThrow(undeclared('after|buyer'));
  const query = { after: shown, where: { id: shown }, select: { id: true }, take: 5 };
  expect(keys.fromPublic('invoice', query, { after: 'invoice' })).toEqual({
    ...query,
    after: 1,
    where: { id: 1 },
  });
});

test('a column that could hold a key is declared once, and the error lists every such column', () => {
  const all = undeclared(
    '^invoice.cents could.*"invoice.cents": false,\n  "invoice.createdBy": false,\n  "line.meta": false,',
  );
  for (const cents of [7n, null]) {
    expect(() => shop({ references: {} }).toPublic('invoice', { cents })).toThrow(all);
    expect(() => shop({ references: {} }).fromPublic('invoice', { cents })).toThrow(all);
  }
  const keys = shop({ references: { 'line.meta.by': 'customer', 'line.meta.tags': false } });
  const shown = { meta: { by: idsOf('customer').encode(2), tags: [{ id: 1 }] } };
  expect(keys.toPublic('line', { meta: { by: 2, tags: [{ id: 1 }] } })).toEqual(shown);
  expect(keys.fromPublic('line', shown).meta.by).toBe(2);
  expect(() => keys.toPublic('line', { meta: { other: 2 } })).toThrow(undeclared('line.meta.other'));
});

test.each([
  ['ownerId', 'integer', true],
  ['created_by', 'int', true],
  ['tag_ids', 'int4[]', true],
  ['paid', 'int', false],
  ['quantity', 'smallint', false],
  ['stripeId', 'text', false],
])('beside keys that are numbers, %s of type %s must be declared: %s', (name, type, isAsked) => {
  const entities = {
    item: {
      id: key({ kind: 'increment', publicName: 'item' }, { isId: true, as: 'number' }),
      [name]: { type },
    },
  };
  const convert = () =>
    openKeys(entities, { options: { publicIds: { secret } } }).handle.toPublic('item', { [name]: null });
  if (isAsked) expect(convert).toThrow(undeclared(name));
  else expect(convert()).toEqual({ [name]: null });
});

test("a count beside its rows stays a number, and another entity's row is refused", () => {
  const keys = shop();
  expect(keys.toPublic('invoice', [[{ id: 1 }], 1])).toEqual([[{ id: idsOf('invoice').encode(1) }], 1]);
  expect(keys.toPublic('profile', 5)).toBe(idsOf('customer').encode(5));
  expect(() => keys.toPublic('invoice', { id: 1, name: 'a' })).toThrow(
    typed('KEY_TYPE_MISMATCH', /columns of customer/),
  );
});

test("an instance is a row of its class's entity, under any name", () => {
  class Customer {
    id = 2;
  }
  const keys = shop({}, undefined, {
    entityOfRow: (row) => (row instanceof Customer ? 'customer' : undefined),
  });
  expect(keys.toPublic('invoice', { buyers: [new Customer()] }).buyers[0].id).toBe(
    idsOf('customer').encode(2),
  );
});

test('a name is written down before any id is made under it, and names a key', () => {
  expect(() => shop({ prefixes: { invoice: '' } }).toPublic('invoice', { customerId: null })).toThrow(
    undeclared('"customer": "", "line": ""'),
  );
  expect(() => shop({ prefixes: { Invoices: 'inv' } })).toThrow(
    typed('INVALID_OPTION', /"Invoices".*nearest is invoice;/),
  );
});

test('fromPublic reads input that shares its parts once', () => {
  const input = times(60, () => 0).reduce((inner) => ({ OR: [inner, inner] }), {
    id: idsOf('invoice').encode(1),
  });
  const read = shop().fromPublic('invoice', input);
  expect(read.OR[0]).toBe(read.OR[1]);
});

/** A result as a service might build it. Each leaf is a key `of` an entity, or a value that `is` no key. */
const anyKey = (of) => fc.integer({ min: 1, max: 3 }).map((small) => ({ of, small }));
const other = (is) => fc.constant({ is });
const { result } = fc.letrec((tie) => ({
  line: fc.record({ id: anyKey('line'), sku: other('text'), meta: other('json') }, { requiredKeys: ['id'] }),
  customer: fc.record({ id: anyKey('customer'), name: other('text') }, { requiredKeys: ['id'] }),
  invoice: fc.record(
    {
      id: anyKey('invoice'),
      total: other('number'),
      cents: other('digits'),
      createdBy: anyKey('customer'),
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
      count: other('number'),
      q: other('text'),
    },
    { requiredKeys: [] },
  ),
  result: fc.oneof(tie('invoice'), tie('page'), anyKey('invoice'), fc.record({ page: tie('page') })),
}));
const PLACES = {
  items: 'invoice',
  page: 'invoice',
  customers: 'customer',
  buyer: 'customer',
  firstLine: 'line',
  nextCursor: 'invoice',
  count: false,
  q: false,
};

/** Two data sets: tiny keys beside values that look like snowflakes, and the other way round. */
const LARGE = '924803631318831000';
const DATA = [
  { offset: 0n, text: LARGE, digits: LARGE, number: 2 ** 53 - 1, json: { id: LARGE } },
  { offset: 9007199254740000n, text: 'tea', digits: '1', number: 2, json: { id: 3 } },
];

function render(shape, data, show) {
  if (Array.isArray(shape)) return shape.map((each) => render(each, data, show));
  if (shape.of) return show(shape.of, data.offset + BigInt(shape.small));
  if (shape.is) return data[shape.is];
  return Object.fromEntries(Object.entries(shape).map(([name, each]) => [name, render(each, data, show)]));
}

test.each([
  ['increment', 'number', Number],
  ['ticket', 'string', String],
  ['snowflake', 'bigint', BigInt],
])(
  'generated results with %s keys show no raw key, and two data sets meet the same refusals',
  (kind, as, inForm) => {
    const ciphers = Object.fromEntries(Object.keys(prefixes).map((name) => [name, idsOf(name)]));
    const [whole, bare] = [shop({}, [kind, as]), shop({ references: {} }, [kind, as])];
    let refusals = 0;

    function outcomeOf(keys, shape, data, places) {
      const raw = render(shape, data, (_, each) => inForm(each));
      const wanted = render(shape, data, (of, each) => ciphers[of].encode(each));
      expect(whole.toPublic('invoice', raw, PLACES)).toEqual(wanted);
      expect(whole.fromPublic('invoice', wanted, PLACES)).toEqual(raw);
      let shown;
      try {
        shown = keys.toPublic('invoice', raw, places);
      } catch (error) {
        expect(error).toEqual(typed('UNDECLARED'));
        expect(error.message).not.toMatch(/\d{3}/);
        refusals++;
        return error.message;
      }
      expect(shown).toEqual(wanted);
      return 'converted';
    }

    fc.assert(
      fc.property(result, fc.subarray(Object.keys(PLACES)), fc.boolean(), (shape, named, isDeclared) => {
        const places = Object.fromEntries(named.map((name) => [name, PLACES[name]]));
        const [first, second] = DATA.map((data) => outcomeOf(isDeclared ? whole : bare, shape, data, places));
        expect(first).toBe(second);
      }),
      { numRuns: 600, seed: 1 },
    );
    expect(refusals).toSatisfy((count) => count > 100 && count < 1100);
  },
);
