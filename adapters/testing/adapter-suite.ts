// The tests that every adapter passes, for its author to run.
import assert from 'node:assert/strict';
import { decodeTypeId } from '../../src/base32/type-id.js';
import { decodeUlid } from '../../src/base32/ulid.js';
import { decodeObjectId } from '../../src/object-id/decode.js';
import { decodeSnowflake } from '../../src/snowflake/codec.js';
import { createSnowflake } from '../../src/snowflake/fixed.js';
import { decodeUuid } from '../../src/uuid/decode.js';
import { uuidV4 } from '../../src/uuid/v4.js';
import { warn } from '../../src/warn.js';
import { type KeyChoice, type KeyOptions, type KeysHandle, keySpec } from '../kit/index.js';
import { type KeyStore, memoryStore } from '../stores/index.js';
import { type BillSuiteOptions, billSuite, meetingOf } from './bill-suite.js';
import { assertAscending, assertDistinct, type DefineTest, times, withCleanUp } from './suite.js';
import { useTestKeys } from './test-keys.js';

/** A row of `SuiteTable`. */
export interface SuiteRow {
  id?: unknown;
  email: string;
}

type Insert = (rows: SuiteRow[]) => Promise<string[]>;

/** A table of `id`, a unique `email` and a nullable `name`, through the adapter. Ids are reported as text. */
export interface SuiteTable {
  insert: Insert;
  upsert(email: string, name: string): Promise<unknown>;
  /** In the order of `email`. */
  stored(): Promise<{ id: string; name?: string | null }[]>;
  transaction(body: (insert: Insert) => Promise<void>): Promise<unknown>;
  /** The adapter's handle, with `next` bound to this table. */
  keys: KeysHandle & { next(options?: { count?: number }): Promise<unknown> };
  /** What a user would pass to `useTestKeys`. */
  client: object;
  close(): Promise<unknown>;
}

/** The options of `adapterSuite`. */
export interface AdapterSuiteOptions<Database> extends BillSuiteOptions<Database> {
  /** The `test` or `it` of your runner. */
  test: DefineTest;
  /** A store on the tables that the adapter uses by default. */
  storeOf(database: Database): Promise<KeyStore>;
  /** A new client. Where there is a pool, it has two connections. */
  open(database: Database, choice: KeyChoice, options?: KeyOptions): Promise<SuiteTable>;
}

const STRICT = { kind: 'ticket', strict: true } as const;
const isRecent = ({ time }: { time: Date }) => Math.abs(time.getTime() - Date.now()) < 60_000;
const KINDS: [KeyChoice, (id: string) => boolean][] = [
  ['snowflake', (id) => isRecent(decodeSnowflake(id))],
  ['ticket', (id) => BigInt(id) < 100n],
  ['uuidv7', (id) => decodeUuid(id).version === 7],
  ['uuidv4', (id) => decodeUuid(id).version === 4],
  ['uuidv6', (id) => decodeUuid(id).version === 6],
  ['uuidv1', (id) => decodeUuid(id).version === 1],
  ['objectid', (id) => isRecent(decodeObjectId(id))],
  ['ulid', (id) => isRecent(decodeUlid(id))],
  [{ kind: 'typeid', prefix: 'item' }, (id) => decodeTypeId(id).prefix === 'item'],
  [async () => `own ${uuidV4()}`, (id) => id.startsWith('own ')],
];

interface Fixture {
  open(choice: KeyChoice, options?: KeyOptions): Promise<SuiteTable>;
  heldWorkerIds(): Promise<number[]>;
}

/** Defines the tests that every adapter must pass. */
export function adapterSuite<Database>(options: AdapterSuiteOptions<Database>): void {
  const define = withCleanUp(options?.test);
  const { openBills, gapless = true } = options;
  if (openBills) billSuite(define, { ...options, openBills, gapless });
  else
    warn(
      'adapterSuite SKIPPED upserts of every column, scopes, gapless numbers and public ids. Give it openBills.',
    );
  let serial = 0;
  const rows = (count: number) => times(count, () => ({ email: `${serial++}`.padStart(6, '0') }));
  const insertOne = async (insert: Insert) => (await insert(rows(1)))[0] as string;
  const storedIds = async (table: SuiteTable) => (await table.stored()).map(({ id }) => id);

  const test = (name: string, body: (fixture: Fixture) => Promise<void>) =>
    define(name, async (cleanUp) => {
      const database = await options.emptyDatabase();
      await body({
        async open(choice, keyOptions) {
          const table = await options.open(database, choice, keyOptions);
          let closing: Promise<unknown> | undefined;
          const close = () => {
            closing ??= table.close();
            return closing;
          };
          cleanUp(close);
          return { ...table, close };
        },
        async heldWorkerIds() {
          const store = await options.storeOf(database);
          const { leases } = await store.readLeases('default').finally(() => store.close());
          return leases.filter((row) => row.owner !== '').map((row) => row.workerId);
        },
      });
    });

  for (const [choice, isRight] of KINDS) {
    test(`${keySpec(choice, 'id').kind}: inserts and upserts get keys, and an upsert changes none`, async ({
      open,
    }) => {
      const table = await open(choice);
      const early = await table.keys.next();
      const reported = [
        ...(await table.insert([{ ...rows(1)[0], id: early } as SuiteRow])),
        ...(await table.insert(rows(20))),
      ];
      await table.upsert('z', 'first');
      const before = await storedIds(table);
      await table.upsert('z', 'second');
      assert.deepEqual(before.slice(0, 21), [`${early}`, ...reported.slice(1)]);
      assertDistinct(before.filter(isRight), 22);
      assert.deepEqual((await table.stored()).slice(21), [{ id: before[21], name: 'second' }]);
    });
  }

  test('a given key is kept, to the last digit', async ({ open }) => {
    const table = await open('snowflake');
    await table.insert([{ id: 312590077454712837n, email: 'a' }, { email: 'b' }]);
    assert.match((await storedIds(table)).join(), /^312590077454712837,\d{18,19}$/);
    await assert.rejects(
      table.insert([{ id: Number('312590077454712999'), email: 'c' }]),
      /already lost|Cast to BigInt|must be a bigint/,
    );
  });

  test('one lease serves the handle and the inserts, and is given back on close', async ({
    open,
    heldWorkerIds,
  }) => {
    const table = await open('snowflake', { lease: { workerIds: { min: 40, max: 49 } } });
    await table.keys.ready();
    const { workerId = 0, leasedUntil = new Date(0), lastError } = table.keys.status();
    assert.ok(workerId >= 40 && workerId <= 49 && leasedUntil > new Date() && !lastError);
    const inserted = await Promise.all(times(5, () => insertOne(table.insert)));
    const early = (await table.keys.next({ count: 3 })) as unknown[];
    assert.deepEqual(
      [...inserted, ...early].map((id) => decodeSnowflake(`${id}`).workerId),
      times(8, () => workerId),
    );
    assert.deepEqual(await heldWorkerIds(), [workerId]);
    await table.close();
    assert.deepEqual(await heldWorkerIds(), []);
  });

  test('a store that is down stores no row, shows in the status, and is tried again', async ({ open }) => {
    const store = memoryStore();
    const { advanceCounter } = store;
    const table = await open(STRICT, { store });
    store.advanceCounter = () => Promise.reject(new Error('down'));
    await assert.rejects(table.insert(rows(1)), { code: 'STORE_UNAVAILABLE' });
    assert.equal(table.keys.status().lastError?.code, 'STORE_UNAVAILABLE');
    store.advanceCounter = advanceCounter;
    await table.insert(rows(1));
    assert.deepEqual([await storedIds(table), table.keys.status().lastError], [['1'], undefined]);
  });

  test("the user's own generator is used", async ({ open }) => {
    const table = await open(createSnowflake({ workerId: 321 }));
    assert.equal(decodeSnowflake(await insertOne(table.insert)).workerId, 321);
  });

  test('test keys are the same each time, and need no store', async ({ open }) => {
    const store = memoryStore();
    store.advanceCounter = () => Promise.reject(new Error('the store was used'));
    const table = await open('ticket', { store });
    const keys = useTestKeys(table.client);
    try {
      const first = await table.keys.next();
      keys.reset();
      assert.deepEqual([`${first}`, await insertOne(table.insert)], ['1', '1']);
    } finally {
      keys.restore();
    }
    await assert.rejects(table.keys.next(), /the store was used/);
  });

  for (const choice of ['snowflake', STRICT] as const) {
    const kind = choice === STRICT ? 'strict tickets' : 'snowflakes';
    test(`a rollback takes back no grant of ${kind}`, async ({ open, heldWorkerIds }) => {
      const table = await open(choice);
      let lost = '';
      const rollBack = table.transaction(async (insert) => {
        lost = await insertOne(insert);
        throw new Error('undo');
      });
      await assert.rejects(rollBack, /undo/);
      assert.deepEqual(await table.stored(), []);
      const next = await insertOne((await open(choice)).insert);
      if (choice === STRICT) assert.deepEqual([lost, next], ['1', '2']);
      else assert.ok((await heldWorkerIds()).includes(decodeSnowflake(lost).workerId));
      assertAscending([lost, next]);
    });

    if (!options.parallelTransactions) continue;
    test(`transactions that hold every connection get ${kind}`, async ({ open }) => {
      const table = await open(choice);
      const bothBegun = meetingOf(2);
      await Promise.all(
        times(2, () =>
          table.transaction((insert) => bothBegun().then(async () => void (await insert(rows(1))))),
        ),
      );
      assertDistinct(await storedIds(table), 2);
    });
  }

  test('tickets start above the largest key, and strict ones ascend across clients', async ({ open }) => {
    const [first, second] = [await open(STRICT), await open(STRICT)];
    await first.insert([{ id: 9007199254740993n, email: 'legacy' }]);
    const tickets: string[] = [];
    for (let turn = 0; turn < 6; turn++) tickets.push(await insertOne((turn % 2 ? second : first).insert));
    assert.equal(tickets[0], '9007199254740994');
    assertAscending(tickets);
  });
}
