import { createSnowflake, decodeObjectId, decodeSnowflake, decodeUuid } from 'keyflake';
import { memoryStore } from 'keyflake/stores';
import { expect, test, vi } from 'vitest';
import { heldLeases } from './databases.js';
import { expectAscending, expectDistinct, times, typed } from './helpers.js';

const STRICT = { kind: 'ticket', strict: true };

/**
 * What every adapter must do. `emptyDatabase()` gives a URL, and `open(url, choice, options)` gives
 * `{ insert(rows), upsert(email, name), stored(), transaction(body), close() }`, with ids as text.
 * Where there is a pool, it has two connections.
 */
export function adapterSuite({ emptyDatabase, open, parallelTransactions }) {
  let serial = 0;
  const rows = (count) => times(count, () => ({ email: `${serial++}`.padStart(6, '0') }));
  const storedIds = async (table) => (await table.stored()).map(({ id }) => id);

  test.each([
    ['snowflake', (id) => Math.abs(decodeSnowflake(id).time - Date.now()) < 60_000],
    ['ticket', (id) => BigInt(id) < 100n],
    ['UUID v7', (id) => decodeUuid(id).version === 7],
    ['uuidv4', (id) => decodeUuid(id).version === 4],
    ['uuidv6', (id) => decodeUuid(id).version === 6],
    ['uuidv1', (id) => decodeUuid(id).version === 1],
    ['objectid', (id) => Math.abs(decodeObjectId(id).time - Date.now()) < 60_000],
  ])('%s: inserts and upserts get keys, and an upsert changes none', async (choice, isRight) => {
    const table = await open(await emptyDatabase(), choice);
    const reported = [...(await table.insert(rows(1))), ...(await table.insert(rows(20)))];
    await table.upsert('z', 'first');
    const before = await storedIds(table);
    await table.upsert('z', 'second');
    expect(before.slice(0, 21)).toEqual(reported);
    expectDistinct(before.filter(isRight), 22);
    expect((await table.stored()).slice(21)).toEqual([{ id: before[21], name: 'second' }]);
  });

  test('a given key is kept, to the last digit', async () => {
    const table = await open(await emptyDatabase(), 'snowflake');
    await table.insert([{ id: 312590077454712837n, email: 'a' }, { email: 'b' }]);
    expect(await storedIds(table)).toEqual(['312590077454712837', expect.stringMatching(/^\d{18,19}$/)]);
    await expect(table.insert([{ id: Number('312590077454712999'), email: 'c' }])).rejects.toThrow(
      /already lost|Cast to BigInt/,
    );
  });

  test('one lease is taken from its own database, and given back on close', async () => {
    const url = await emptyDatabase();
    const table = await open(url, 'snowflake', { lease: { workerIds: { min: 40, max: 49 } } });
    const [[id]] = await Promise.all(times(5, () => table.insert(rows(1))));
    expect(await heldLeases(url)).toMatchObject([{ workerId: decodeSnowflake(id).workerId }]);
    expect(decodeSnowflake(id).workerId).toBeGreaterThanOrEqual(40);
    await table.close();
    expect(await heldLeases(url)).toEqual([]);
  });

  test('a store that is down stores no row, and is tried again', async () => {
    const store = memoryStore();
    const table = await open(await emptyDatabase(), STRICT, { store });
    vi.spyOn(store, 'advanceCounter').mockRejectedValueOnce(new Error('down'));
    await expect(table.insert(rows(1))).rejects.toEqual(typed('STORE_UNAVAILABLE'));
    await table.insert(rows(1));
    expect(await storedIds(table)).toEqual(['1']);
  });

  test("the user's own generator is used", async () => {
    const table = await open(await emptyDatabase(), createSnowflake({ workerId: 321 }));
    expect(decodeSnowflake((await table.insert(rows(1)))[0]).workerId).toBe(321);
  });

  test.each(['snowflake', STRICT])('a rollback takes back no grant (%j)', async (choice) => {
    const url = await emptyDatabase();
    const table = await open(url, choice);
    let lost;
    const rollBack = table.transaction(async (insert) => {
      [lost] = await insert(rows(1));
      throw new Error('undo');
    });
    await expect(rollBack).rejects.toThrow('undo');
    expect(await table.stored()).toEqual([]);
    const [next] = await (await open(url, choice)).insert(rows(1));
    if (choice === STRICT) expect([lost, next]).toEqual(['1', '2']);
    else expect(await heldLeases(url)).toMatchObject([{ workerId: decodeSnowflake(lost).workerId }]);
    expectAscending([lost, next].map(BigInt));
  });

  if (parallelTransactions) {
    test.each(['snowflake', STRICT])(
      'transactions that hold every connection get keys (%j)',
      async (choice) => {
        const table = await open(await emptyDatabase(), choice);
        let begun = 0;
        const body = async (insert) => {
          begun++;
          await vi.waitUntil(() => begun >= 2, { timeout: 10_000 });
          await insert(rows(1));
        };
        await Promise.all(times(2, () => table.transaction(body)));
        expectDistinct(await storedIds(table), 2);
      },
    );
  }

  test('tickets start above the largest key, and strict ones ascend across clients', async () => {
    const url = await emptyDatabase();
    const clients = [await open(url, STRICT), await open(url, STRICT)];
    await clients[0].insert([{ id: 9007199254740993n, email: 'legacy' }]);
    const tickets = [];
    for (let turn = 0; turn < 6; turn++) tickets.push(...(await clients[turn % 2].insert(rows(1))));
    expect(tickets[0]).toBe('9007199254740994');
    expectAscending(tickets);
  });
}

/** Whether a choice in this suite makes 64-bit integers. */
export const isInteger = (choice) =>
  typeof choice === 'object' || choice === 'snowflake' || choice === 'ticket';

export const asText = (rows) => rows.map(({ id, _id, name }) => ({ id: `${_id ?? id}`, name }));
