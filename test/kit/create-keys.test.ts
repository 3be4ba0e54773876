import { createSnowflake, createTickets, decodeSnowflake, leaseSnowflake } from 'keyflake';
import { createKeys } from 'keyflake/kit';
import { memoryStore } from 'keyflake/stores';
import { useTestKeys } from 'keyflake/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { withFacts } from '../../adapters/stores/facts.js';
import { database } from '../production/forgetful.js';
import { times, typed } from '../support/helpers.js';
import { key, openKeys } from './host.js';

const ID = { isId: true };
const ITEM = 'CREATE TABLE item (id INTEGER, number INTEGER, tenant TEXT, year INTEGER);';
const ticket = (choice, facts) => key({ kind: 'ticket', as: 'number', unique: false, ...choice }, facts);
const heldIn = async (store) =>
  (await store.readLeases('default')).leases.filter(({ owner }) => owner).length;

test('null is no key, unless the column can hold it', async () => {
  const item = { id: key('uuidv7', ID), token: key('uuidv4'), code: key('ulid', { isNullable: false }) };
  const [row] = await openKeys({ item }).insert('item', [{ id: null, token: null, code: null }]);
  expect(row).toEqual({ id: expect.any(String), token: null, code: expect.any(String) });
});

test('each row gets the keys of its own entity, or the only one that it names', () => {
  const { keys, rowsOf, describe } = openKeys({
    a: { id: key('uuidv7'), token: key('uuidv4') },
    b: { code: key('ulid') },
  });
  const rows = times(4, () => ({}));
  const [first, second, third, fourth] = rows.map((row) => [row]);
  expect(
    keys.tryFill([
      ...rowsOf('a', first),
      ...rowsOf('b', second),
      ...rowsOf('a', third, { only: 'id' }),
      ...rowsOf('a', fourth, { only: 'token' }),
    ]),
  ).toBe(true);
  expect(rows.map(Object.keys)).toEqual([['id', 'token'], ['code'], ['id'], ['token']]);
  expect(describe).toHaveBeenCalledTimes(2);
});

test('one row whose key is in hand is written at once, and several let other work run', async () => {
  const { handle, insert } = openKeys({ item: { id: key('snowflake', ID) } }, { ddl: ITEM });
  await handle.ready();
  const write = vi.fn();
  const inserts = [1, 2].map((count) =>
    insert(
      'item',
      times(count, () => ({})),
      () => write(count),
    ),
  );
  expect(write.mock.calls).toEqual([[1]]);
  await Promise.all(inserts);
});

test('lease() takes the lease and opens no counter; ready() opens them, and reserves only where told to', async () => {
  const item = { id: key('snowflake', ID), number: ticket(), year: ticket({ scope: 'tenant' }), tenant: {} };
  for (const stocksTickets of [false, true]) {
    const { keys, handle, rowsOf, statements, store } = openKeys(
      { item },
      { ddl: ITEM, host: { stocksTickets } },
    );
    const advance = vi.spyOn(store, 'advanceCounter');
    const tryFill = (only) => keys.tryFill(rowsOf('item', [{ tenant: 'a' }], { only }));
    expect([tryFill('id'), tryFill('number')]).toEqual([false, false]);
    await keys.lease();
    const readsOfKeys = () => statements.filter((text) => text.includes('MAX(')).length;
    expect([tryFill('id'), readsOfKeys()]).toEqual([true, 0]);
    await handle.ready();
    expect([readsOfKeys(), advance.mock.calls.length]).toEqual([1, Number(stocksTickets)]);
    expect([tryFill('number'), tryFill('year')]).toEqual([stocksTickets, false]);
  }
});

test('before a transaction, tickets are reserved only where it could crowd the store out', async () => {
  const reserved = async (isPooled, sql) => {
    const store = withFacts(memoryStore(), { place: `${Math.random()}`, isPooled: () => isPooled });
    const advance = vi.spyOn(store, 'advanceCounter');
    const host = {
      access: () => ({ readColumn: async () => ({ visibleRows: 'all' }), readStored: async () => ({}), sql }),
    };
    await openKeys({ item: { id: ticket() } }, { store, host }).keys.beforeTransaction();
    return advance.mock.calls.length;
  };
  for (const sql of [undefined, { dialect: 'sqlite' }])
    expect([await reserved(true, sql), await reserved(false, sql)]).toEqual([1, 0]);
});

test('a lease is shared by clients of one store, and is given back by the last, or when idle', async () => {
  vi.useFakeTimers();
  const store = memoryStore();
  const open = (host) => openKeys({ item: { id: key('snowflake', ID) } }, { store, host });
  const [first, second] = [open(), open()];
  await Promise.all([first.handle.ready(), second.handle.ready()]);
  await first.keys.close();
  expect([await heldIn(store), first.handle.status().workerId]).toEqual([1, undefined]);
  for (const use of [() => second.handle.next('item'), () => second.insert('item', [{}])]) {
    await use();
    await vi.advanceTimersByTimeAsync(300_000);
    expect(await heldIn(store)).toBe(1);
  }
  await vi.advanceTimersByTimeAsync(300_000);
  expect(await heldIn(store)).toBe(0);
  await open({ staysLeased: true }).handle.ready();
  await vi.advanceTimersByTimeAsync(900_000);
  expect(await heldIn(store)).toBe(1);
});

test('a store that fails to open or to lease is tried again, and is hung up on close', async () => {
  const store = Object.assign(memoryStore(), { hangUp: vi.fn() });
  const open = vi.fn(async () => store).mockRejectedValueOnce(new Error('not yet'));
  vi.spyOn(store, 'readLeases').mockRejectedValueOnce(new Error('down'));
  const { handle, keys } = openKeys(
    { item: { id: key('snowflake', ID), number: ticket() } },
    { ddl: ITEM, host: { store: open } },
  );
  await expect(handle.ready()).rejects.toThrow('not yet');
  expect(handle.status().lastError).toBeUndefined();
  await expect(handle.ready()).rejects.toEqual(typed('STORE_UNAVAILABLE'));
  expect(handle.status().lastError).toEqual(typed('STORE_UNAVAILABLE'));
  expect(await handle.next('item', { field: 'number' })).toBe(1);
  await keys.close();
  expect([open.mock.calls.length, store.hangUp.mock.calls.length]).toEqual([2, 1]);
  expect(await handle.next('item', { field: 'number' })).toBe(17);
});

test('next() takes the id or the only key, and names what else it needs', async () => {
  const two = { a: key('ulid'), b: key('uuidv4') };
  const open = vi.fn();
  const { handle } = openKeys(
    {
      one: { a: key('ulid') },
      two,
      id: { ...two, id: key('objectid', ID) },
      none: {},
      scoped: { n: ticket({ scope: 't' }), t: {} },
    },
    { host: { open } },
  );
  expect([
    (await handle.next('one')).length,
    (await handle.next('id')).length,
    open.mock.calls.length,
  ]).toEqual([26, 24, 2]);
  expect(await handle.next('two', { field: 'b', count: 0 })).toEqual([]);
  const refused = (call, message, code = 'INVALID_OPTION') =>
    expect(call).rejects.toEqual(typed(code, message));
  await refused(handle.next('two'), /one of a, b/);
  await refused(handle.next('none'), /one with a keyflake key/);
  await refused(handle.next('one', 'a'), /\{ field \} or \{ count \}/);
  await refused(handle.next('one', 3), /\{ field \} or \{ count \}/);
  await refused(handle.next('one', { cuont: 3 }), /nearest is count/);
  await refused(handle.next('scoped'), /is scoped/, 'UNSUPPORTED');
});

test("the user's generators are used, awaited and checked", async () => {
  const tickets = createTickets({ store: memoryStore(), name: 'own', startAbove: 126 });
  const item = {
    id: key(createSnowflake({ workerId: 9 })),
    number: key(tickets, { max: 127n }),
    empty: key(() => ''),
    five: key(() => 5),
  };
  const { handle, keys, rowsOf } = openKeys({ item });
  const row = {};
  expect(['id', 'number', 'five'].map((only) => keys.tryFill(rowsOf('item', [row], { only })))).toEqual([
    true,
    false,
    false,
  ]);
  expect([decodeSnowflake(row.id).workerId, await handle.next('item', { field: 'number' })]).toEqual([
    9,
    '127',
  ]);
  await expect(handle.next('item', { field: 'number' })).rejects.toEqual(typed('COUNTER_EXHAUSTED', /Widen/));
  for (const field of ['empty', 'five'])
    await expect(handle.next('item', { field })).rejects.toEqual(typed('INVALID_OPTION', /must be text/));
  expect(handle.status().lastError).toEqual(typed('INVALID_OPTION'));
});

test('a scope is one counter in any spelling, under a name that fits', async () => {
  const uuid = '017F22E2-79B0-7CC3-98C4-DC0C0C07398F';
  const { insert, store } = openKeys(
    { item: { number: ticket({ scope: 'tenant' }), tenant: {} } },
    { ddl: ITEM },
  );
  const advance = vi.spyOn(store, 'advanceCounter');
  const tenants = [
    7,
    7n,
    '7',
    uuid,
    uuid.toLowerCase(),
    `${uuid}X`,
    `X${uuid}`,
    Uint8Array.of(171),
    'x'.repeat(300),
    '\u007f',
  ];
  const rows = await insert(
    'item',
    tenants.map((tenant) => ({ tenant })),
  );
  expect(rows.map(({ number }) => number)).toEqual([1, 2, 3, 1, 2, 1, 1, 1, 1, 1]);
  const hashed = expect.stringMatching(/^scope:[\da-f]{64}$/);
  expect(advance.mock.calls.map(([{ name }]) => name)).toEqual([
    ...[`${uuid}X`, uuid.toLowerCase(), '7', `X${uuid}`, 'ab'].map((text) => `item.number["${text}"]`),
    hashed,
    hashed,
  ]);
  for (const tenant of [1.5, 2 ** 53, null])
    await expect(insert('item', [{ tenant }])).rejects.toEqual(typed('INVALID_OPTION', /exact integer/));
});

test('a counter starts above hidden rows only if it is told where, or is in use', async () => {
  const { store } = database().link();
  const access = () => ({ readColumn: async () => ({ visibleRows: 'some', isEmpty: false }) });
  const next = (choice) =>
    openKeys({ item: { id: ticket({ strict: true, ...choice }) } }, { store, host: { access } }).handle.next(
      'item',
    );
  await expect(next({})).rejects.toEqual(typed('NOT_SET_UP', /startAbove/));
  expect([await next({ startAbove: 5 }), await next({})]).toEqual([6, 7]);
});

function openGapless(choice = {}, facts = {}) {
  const opened = openKeys(
    { item: { number: ticket({ gapless: true, ...choice }, facts), tenant: {} } },
    { ddl: ITEM },
  );
  opened.session.transaction = {};
  const store = ([{ number, tenant = null }]) =>
    opened.db.prepare('INSERT INTO item (number, tenant) VALUES (?, ?)').run(number, tenant) && number;
  const add = (rows = [{}], write = store) => opened.insert('item', rows, () => write(rows));
  return { ...opened, add, store };
}

test('a failed gapless write gives back only the numbers that no row holds', async () => {
  const { add, store } = openGapless({ startAbove: 10 });
  const failing = (stored) =>
    add([{}, {}], (rows) => {
      if (stored) store(rows);
      throw new Error('half');
    });
  const outcomes = await Promise.allSettled([failing(false), add(), failing(true), add()]);
  expect(outcomes.map(({ value }) => value)).toEqual([undefined, 11, undefined, 13]);
});

test('a gapless write inside another does not wait for it', async () => {
  const { add, store } = openGapless();
  expect(await add([{}], async (rows) => [store(rows), ...(await Promise.all([add(), add()]))])).toEqual([
    1, 2, 3,
  ]);
});

test('gapless numbers end at the largest that the column holds, and with their transaction', async () => {
  const { add, session, handle } = openGapless({ startAbove: 125 }, { max: 127n });
  expect([await add(), await add()]).toEqual([126, 127]);
  await expect(add()).rejects.toEqual(typed('COUNTER_EXHAUSTED'));
  expect(handle.status().lastError).toEqual(typed('COUNTER_EXHAUSTED'));
  const other = openGapless();
  const late = other.add();
  other.session.transaction = session.transaction;
  await expect(late).rejects.toEqual(typed('UNSUPPORTED', /transaction ended/));
  expect(other.handle.status().lastError).toBeUndefined();
});

test('test keys serve only their client, and read the table where they can wait', async () => {
  const [other, item] = [{}, { id: key('snowflake', ID), number: ticket({ startAbove: 3 }) }];
  const ddl = `${ITEM} INSERT INTO item (number) VALUES (40)`;
  const [mine, theirs] = [
    openKeys({ item }, { ddl, host: { isClient: (given) => given === other } }),
    openKeys({ item }, { ddl }),
  ];
  onTestFinished(useTestKeys(other).restore);
  const row = {};
  expect([
    mine.keys.tryFill(mine.rowsOf('item', [row])),
    row.number,
    decodeSnowflake(row.id).time.getUTCFullYear(),
  ]).toEqual([true, 4, 2026]);
  expect((await mine.insert('item', [{}]))[0].number).toBe(41);
  expect(theirs.keys.tryFill(theirs.rowsOf('item', [{}]))).toBe(false);
});

test('a host that lacks a part, and a scope that is no property, are refused by name', () => {
  const host = { entities: () => [], describe() {}, store() {}, access() {} };
  expect(() => createKeys(host)).toThrow(typed('INVALID_OPTION', /client/));
  expect(() => createKeys({ ...host, client: {}, store: 1 })).toThrow(typed('INVALID_OPTION', /store/));
  expect(() => openKeys({ item: { number: ticket({ scope: 'toString' }) } })).toThrow(
    typed('INVALID_OPTION', /one of number/),
  );
});

test('snowflakes must fit their column', () => {
  const open = (choice, facts, options) => () =>
    openKeys({ [`item${Math.random()}`]: { id: key(choice, facts) } }, { options });
  const safe = { lease: { layout: 'safe53' } };
  expect(open('snowflake', { as: 'number' })).toThrow(
    typed('KEY_TYPE_MISMATCH', /up to 9007199254740991, .* 9223372036854775807/),
  );
  expect(open(createSnowflake({ workerId: 1 }), { as: 'number', max: 2n ** 63n })).toThrow(
    typed('KEY_TYPE_MISMATCH'),
  );
  expect(open('snowflake', { max: 2n ** 53n - 2n }, safe)).toThrow(typed('KEY_TYPE_MISMATCH'));
  open('snowflake', { as: 'number' }, safe)();
});

test('a key that is in hand clears the latest error, and one that is not leaves it', async () => {
  const item = { id: key('uuidv7'), number: ticket({ strict: true }) };
  const { handle, keys, rowsOf, store } = openKeys({ item }, { ddl: ITEM });
  vi.spyOn(store, 'advanceCounter').mockRejectedValue(new Error('down'));
  await expect(handle.next('item', { field: 'number' })).rejects.toEqual(typed('STORE_UNAVAILABLE'));
  const hasErrorAfter = (only) => [
    keys.tryFill(rowsOf('item', [{}], { only })),
    Boolean(handle.status().lastError),
  ];
  expect([hasErrorAfter('number'), hasErrorAfter('id')]).toEqual([
    [false, true],
    [true, false],
  ]);
});

test('a scoped ticket is strict, is never made without its row, and only the latest scopes are kept open', async () => {
  const { insert, statements, store, keys, rowsOf } = openKeys(
    { item: { number: ticket({ scope: 'year' }), year: {} } },
    { ddl: ITEM },
  );
  const advance = vi.spyOn(store, 'advanceCounter');
  await insert(
    'item',
    times(1000, (at) => ({ year: 1000 + at })),
  );
  const readsAfter = async (year) => (await insert('item', [{ year }])) && statements.length;
  expect([
    await readsAfter(1000),
    await readsAfter(5),
    await readsAfter(1000),
    await readsAfter(1001),
  ]).toEqual([1000, 1001, 1001, 1002]);
  expect(advance.mock.calls[0][0].count).toBe(1);
  onTestFinished(useTestKeys().restore);
  expect(keys.tryFill(rowsOf('item', [{ year: 1 }]))).toBe(false);
});

test('a table with no index on its key is scanned only for a new counter', async () => {
  const { link } = database();
  const scans = async () => {
    const { handle, statements } = openKeys(
      { item: { id: ticket({ strict: true }, { isUnindexed: true }) } },
      { ddl: ITEM, store: link().store },
    );
    return [await handle.next('item'), statements.length];
  };
  expect([await scans(), await scans()]).toEqual([
    [1, 1],
    [2, 0],
  ]);
});

test('an answer that is not a list of rows with the columns asked for is refused', async () => {
  for (const answer of [[], undefined, [null], ['ab'], [{ one: 1, two: 2 }], { rows: [] }]) {
    const { handle, session } = openKeys({ item: { id: ticket() } });
    session.query = async (text) => (text.includes('MAX(') ? answer : []);
    await expect(handle.next('item')).rejects.toEqual(typed('UNSUPPORTED', /cannot read the rows/));
  }
});

test('a scope of words is claimed in the store, and a number or a UUID is not', async () => {
  const { store } = database().link();
  const ddl = 'CREATE TABLE item (number INTEGER, tenant TEXT COLLATE RTRIM, year INTEGER)';
  const open = () =>
    openKeys(
      { item: { number: ticket({ scope: ['tenant', 'year'] }), tenant: {}, year: {} } },
      { ddl, store },
    );
  const { insert, statements } = open();
  const written = vi.spyOn(store, 'insertLease');
  const claimsAfter = async (tenant) =>
    (await insert('item', [{ tenant, year: 1 }])) &&
    written.mock.calls.filter(([row]) => row.namespace.startsWith(' spelling:')).length;
  const claims = [];
  for (const tenant of ['-12', '12', crypto.randomUUID(), 'a1', '1a']) claims.push(await claimsAfter(tenant));
  expect([claims, statements.filter((text) => text.includes('UNION'))]).toEqual([[0, 0, 0, 1, 2], []]);
  expect((await open().insert('item', [{ tenant: 'a1', year: 1 }]))[0].number).toBe(2);
  await expect(insert('item', [{ tenant: 'a1 ', year: 1 }])).rejects.toEqual(
    typed('INVALID_OPTION', /spell "a1", "1"/),
  );
  const racing = await Promise.allSettled(
    ['b', 'b '].map((tenant) => open().insert('item', [{ tenant, year: 1 }])),
  );
  expect(racing.filter(({ reason }) => reason)).toHaveLength(1);
});

test("a user's generator that fails for another reason than its lease is not waited for", async () => {
  const generator = await leaseSnowflake({ store: memoryStore() });
  const { keys, rowsOf } = openKeys({ item: { id: key(generator) } });
  await generator.close();
  expect(() => keys.tryFill(rowsOf('item', [{}]))).toThrow(typed('CLOSED'));
});

test("a question mark in a table's name is no placeholder, and ready() makes the store's tables", async () => {
  const { store } = database().link();
  const readCounters = vi.spyOn(store.recovery, 'readCounters');
  const { handle, session } = openKeys({ 'why?': { id: ticket() } }, { store });
  Object.assign(session, {
    dialect: 'postgres',
    query: vi.fn(async (text) => (text.includes('MAX(') ? [[null]] : [])),
  });
  await handle.ready();
  expect(readCounters).toHaveBeenCalledTimes(1);
  await handle.next('why?');
  expect(session.query).toHaveBeenLastCalledWith(expect.stringContaining('FROM "why?"'), []);
});

test('an adapter with no SQL has no gapless numbers, and SQLite makes their table only in a write', async () => {
  const item = { number: ticket({ gapless: true }) };
  const documents = openKeys({ item }, { host: { access: () => ({ readColumn: async () => undefined }) } });
  await documents.handle.ready();
  await expect(documents.insert('item', [{}])).rejects.toEqual(typed('UNSUPPORTED', /in no transaction/));
  const { handle, statements } = openGapless();
  await handle.ready();
  expect(statements.filter((text) => text.includes('CREATE'))).toEqual([]);
});
