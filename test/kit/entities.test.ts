import { createPublicIds } from 'keyflake';
import { mapKeys } from 'keyflake/kit';
import { expect, test } from 'vitest';
import { typed } from '../support/helpers.js';
import { key, openKeys } from './host.js';

const secret = crypto.getRandomValues(new Uint8Array(32));
const encode = (entity, id, own = secret) =>
  createPublicIds({ entity, kind: 'snowflake', secret: own }).encode(id);
const to = (entity, property) => ({ references: { entity, property } });

class Wrapped {
  constructor(value) {
    this.value = value;
  }
}

const SHOP = {
  order: {
    id: key('snowflake', { isId: true }),
    number: key({ kind: 'ticket', publicName: false }),
    lines: { relation: 'line' },
    note: {},
  },
  line: {
    id: key({ kind: 'snowflake', as: 'padded' }, { isId: true, as: 'string' }),
    orderId: to('order'),
    wide: { ...to('order', 'id'), as: 'bigint' },
    order: { ...to('order'), relation: 'order' },
    'origin.shop.first': to('line', 'orderId'),
    circle: { ...to('line', 'circle'), isReference: true },
    lost: to('order', 'absent'),
    known: { ...to('order'), isReference: true },
    custom: key('snowflake', { wrap: (value) => new Wrapped(value), unwrap: ({ value }) => value }),
  },
};
const shop = () =>
  openKeys(SHOP, {
    options: { publicIds: { secret, prefixes: { order: '', line: '', 'line.custom': '' } } },
  });
const nested = (depth, make, inner) => (depth === 0 ? inner : make(nested(depth - 1, make, inner)));

test('references are followed through other references and dotted names, and keep their own type', () => {
  const { handle } = shop();
  const id = encode('order', 5n);
  const row = {
    id: '0000000000000000007',
    orderId: '5',
    wide: 5n,
    known: '5',
    lost: '5',
    origin: { shop: { first: '5' } },
    custom: new Wrapped('9'),
  };
  const shown = {
    id: encode('line', 7n),
    orderId: id,
    wide: id,
    known: id,
    lost: '5',
    origin: { shop: { first: id } },
    custom: encode('line.custom', 9n),
  };
  expect(handle.toPublic('line', row)).toEqual(shown);
  expect(handle.fromPublic('line', shown)).toStrictEqual(row);
});

test('a reference that leads to no key is refused, whatever it holds', () => {
  const { handle } = shop();
  for (const convert of [handle.toPublic, handle.fromPublic]) {
    expect(() => convert('line', { circle: '5' })).toThrow(typed('UNDECLARED', /^line\.circle/));
    expect(() => convert('line', { circle: null })).toThrow(typed('UNDECLARED'));
    for (const empty of [null, undefined])
      expect(convert('line', { orderId: empty })).toEqual({ orderId: empty });
  }
});

test('toPublic copies data as JSON would see it, and leaves counts alone', () => {
  const { handle } = shop();
  const [date, shared] = [new Date(0), { id: '7' }];
  class Secretive {
    toJSON() {
      return { id: '5', toJSON: 'text' };
    }
  }
  class Brief {
    toJSON() {
      return 'brief';
    }
  }
  const note = { date, map: new Map([['n', 5n]]), brief: new Brief(), ...JSON.parse('{"__proto__": 1}') };
  const shown = handle.toPublic(
    'order',
    {
      number: '3',
      _count: { lines: 2, id: 1 },
      note,
      lines: [shared, shared],
      items: [new Secretive()],
    },
    { items: 'order', _count: false, toJSON: false },
  );
  expect(JSON.stringify(shown.note)).toBe(
    '{"date":"1970-01-01T00:00:00.000Z","map":{"n":"5"},"brief":"brief","__proto__":1}',
  );
  expect([shown.number, shown._count, shown.note.date]).toEqual(['3', { lines: 2, id: 1 }, date]);
  expect(shown.lines[0]).toBe(shown.lines[1]);
  expect(shown.items).toStrictEqual([{ id: encode('order', 5n), toJSON: 'text' }]);
  expect(handle.toPublic('line', { order: Object.assign(new Wrapped(true), { id: '5' }) }).order.id).toBe(
    encode('order', 5n),
  );
  expect(handle.fromPublic('order', { number: '3' })).toEqual({ number: '3' });
  expect(Object.getOwnPropertyDescriptor(shown, 'number')).toMatchObject({
    configurable: true,
    writable: true,
  });
});

test('input that is too deep is refused, in lists, rows and operators', () => {
  const { handle } = shop();
  const places = { page: 'order', inner: 'order', lines: 'order' };
  for (const make of [(inner) => [inner], (inner) => ({ inner }), (inner) => ({ lines: inner })]) {
    for (const convert of [handle.toPublic, handle.fromPublic]) {
      expect(() => convert('order', { page: nested(205, make, {}) }, places)).toThrow(
        typed('INVALID_OPTION', /200 levels/),
      );
      expect(() => convert('order', { page: nested(190, make, {}) }, places)).not.toThrow();
    }
  }
  expect(() => handle.fromPublic('order', { id: nested(205, (not) => ({ not }), null) })).toThrow(
    typed('INVALID_OPTION', /200 levels/),
  );
});

test('mapKeys converts operands and dotted paths, and copies only what changes', () => {
  const order = shop().keys.entity('order');
  const map = (input) => mapKeys(order, input, { convert: (value) => `key ${value}` });
  const same = {
    orderBy: { id: 'asc' },
    select: { id: true },
    id: { $exists: 1, in: [null] },
    'note.id': 1,
    'absent.deep.id': 1,
    'lines.x1.id': 1,
    'lines.1x.id': 1,
    list: [{}],
  };
  expect(map(same)).toBe(same);
  const bare = Object.assign(Object.create(null), { gt: 1 });
  expect(
    map({
      id: bare,
      'lines.12.orderId': 2,
      'lines.$[any].id': 3,
      lines: [{}, { order: { $ne: 4 } }, { order: { id: 5 } }, { order: {} }],
    }),
  ).toEqual({
    id: { gt: 'key 1' },
    'lines.12.orderId': 'key 2',
    'lines.$[any].id': 'key 3',
    lines: [{}, { order: { $ne: 'key 4' } }, { order: { id: 'key 5' } }, { order: {} }],
  });
});

test("every kind of key has a public id but a function's, under its own secret", async () => {
  const own = crypto.getRandomValues(new Uint8Array(32));
  const prefixes = { item: '', 'item.ulid': '', 'item.label': '', 'item.object': '' };
  const item = {
    id: key('snowflake', { isId: true, options: { publicIds: { secret: own, prefixes } } }),
    ulid: key({ kind: 'ulid', letterCase: 'Lower' }),
    label: key({ kind: 'typeid', prefix: 'it' }),
    object: key('objectid'),
  };
  const { handle, insert } = openKeys({ item, other: { id: key(() => 'x', { isId: true }) } });
  const [row] = await insert('item', [{ id: '5' }]);
  const shown = handle.toPublic('item', row);
  expect([shown.id, shown.ulid.length, row.ulid]).toEqual([
    encode('item', 5n, own),
    32,
    row.ulid.toLowerCase(),
  ]);
  expect(handle.fromPublic('item', shown)).toEqual(row);
  expect(() => handle.fromPublic('item', { ulid: shown.label })).toThrow(typed('INVALID_PUBLIC_ID'));
  expect(() => handle.toPublic('other', 'x')).toThrow(typed('UNSUPPORTED', /publicName: false/));
  const mixed = openKeys({ item }, { options: { publicIds: { secret } } });
  expect(mixed.handle.toPublic('item', '5')).toBe(encode('item', 5n, own));
  expect(() => openKeys(SHOP).handle.toPublic('order', '5')).toThrow(typed('NOT_SET_UP', /publicIds/));
});

test('only a reference with a type of its own has a holder, and a list or a field named toJSON is data', () => {
  const { keys, handle } = shop();
  const line = keys.entity('line');
  expect(['id', 'orderId', 'wide'].map((name) => line.property(name).holder?.facts.as)).toEqual([
    undefined,
    undefined,
    'bigint',
  ]);
  const list = Object.defineProperty(['5'], 'toJSON', { value: () => 'hidden' });
  expect(handle.toPublic('order', list)[0]).toBe(encode('order', 5n));
  expect(handle.toPublic('order', { note: { toJSON: 'text' } })).toEqual({ note: { toJSON: 'text' } });
  expect(handle.fromPublic('order', { number: '3' })).toEqual({ number: '3' });
});
