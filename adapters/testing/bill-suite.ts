// The part of the adapter suite that needs a table of bills, with two keys in a row.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import type { KeyOptions, KeysHandle, TicketChoice } from '../kit/index.js';
import { times, type withCleanUp } from './suite.js';

/** A row of `SuiteBills`. */
export interface SuiteBill {
  id?: unknown;
  number?: unknown;
  tenant?: string;
  note?: string | null;
}

interface BillWriter {
  insert(rows: SuiteBill[]): Promise<unknown>;
  /** On a conflict of `note`. If the library has a form that sets every column of the row, use that one. */
  upsert(row: SuiteBill): Promise<unknown>;
}

/** A table of a UUIDv7 `id` with a `publicName`, a `tenant` of text, a NOT NULL ticket `number` as a number, and a unique, nullable `note`. */
export interface SuiteBills extends BillWriter {
  /** As the library reads them. The id may be `_id`. */
  stored(): Promise<SuiteBill[]>;
  transaction(body: (writer: BillWriter) => Promise<unknown>): Promise<unknown>;
  /** The adapter's handle, bound to this table. */
  keys: KeysHandle & { toPublic(value: unknown): unknown; fromPublic(input: unknown): unknown };
  close(): Promise<unknown>;
}

export interface BillSuiteOptions<Database> {
  /** Makes a new database, and gives whatever your other functions need to open it. */
  emptyDatabase(): Promise<Database>;
  /** A new client, whose `number` is `{ kind: 'ticket', as: 'number', ...ticket }`. Where there is a pool, it has two connections. */
  openBills?(
    database: Database,
    ticket: TicketChoice & { publicName: string },
    options?: KeyOptions,
  ): Promise<SuiteBills>;
  /** False where one transaction runs at a time. */
  parallelTransactions: boolean;
  /** False for a database that is not SQL. */
  gapless?: boolean;
}

const GAPLESS = { scope: 'tenant', gapless: true };
const of = (...tenants: string[]) => tenants.map((tenant) => ({ tenant }));
const numbersIn = async (bills: SuiteBills) =>
  (await bills.stored()).map(({ tenant, number }) => `${tenant}${number}`).sort();
const idOf = (bill: unknown) => `${(bill as { _id?: unknown })._id ?? (bill as SuiteBill).id}`;

/** Resolves for each caller once that many have called. */
export function meetingOf(count: number): () => Promise<void> {
  const waiting: (() => void)[] = [];
  return () =>
    new Promise((resolve) => {
      waiting.push(resolve);
      if (waiting.length >= count) for (const go of waiting) go();
    });
}

/** The tests that need a second key in a row: upserts, scopes, gapless numbers and public ids. */
export function billSuite<Database>(
  define: ReturnType<typeof withCleanUp>,
  options: Required<BillSuiteOptions<Database>>,
): void {
  const test = (name: string, ticket: TicketChoice, body: (bills: SuiteBills) => Promise<void>) =>
    define(name, async (cleanUp) => {
      // With no unique index, a repeat is stored, and so is seen.
      const bills = await options.openBills(
        await options.emptyDatabase(),
        { ...ticket, unique: false, publicName: 'number' },
        {
          // A library with no schema would ask about each of the other columns.
          publicIds: { secret: randomBytes(32), strict: false },
        },
      );
      cleanUp(() => bills.close());
      await body(bills);
    });

  test('an upsert that sets every column keeps the keys', {}, async (bills) => {
    await bills.upsert({ tenant: 'a', note: 'n' });
    const [before] = await bills.stored();
    await bills.upsert({ tenant: 'b', note: 'n' });
    assert.deepEqual((await bills.stored()).map(idOf), [idOf(before)]);
    assert.deepEqual(await numbersIn(bills), ['b1']);
  });

  test('null for a key that cannot be null is no key', {}, async (bills) => {
    await bills.insert([{ id: null, tenant: 'a' }]);
    assert.match((await bills.stored()).map(idOf).join(), /^[\da-f-]{36}$/);
  });

  test('each scope counts by itself, and a row with no scope is refused', {
    scope: 'tenant',
  }, async (bills) => {
    await bills.insert([{ tenant: 'c', number: 41 }]);
    await bills.insert(of('a', 'b', 'a', 'c'));
    await assert.rejects(bills.insert([{}]), { code: 'INVALID_OPTION' });
    assert.deepEqual(await numbersIn(bills), ['a1', 'a2', 'b1', 'c41', 'c42']);
    assert.equal(bills.keys.status().lastError, undefined, 'bad input must not fail a health check');
  });

  test('public ids hide every key of a row, and lead back to it', {}, async (bills) => {
    await bills.insert(of('a'));
    const [row] = await bills.stored();
    const shown = bills.keys.toPublic(row) as SuiteBill;
    assert.match(`${idOf(shown)} ${shown.number} ${shown.tenant}`, /^[\w-]{32} [\w-]{22} a$/);
    const back = bills.keys.fromPublic(shown) as SuiteBill;
    assert.deepEqual([idOf(back), back.number], [idOf(row), 1]);
    assert.throws(() => bills.keys.fromPublic(idOf(row)), { code: 'INVALID_PUBLIC_ID' });
  });

  if (!options.gapless) return;
  test('gapless numbers come back after a rollback or a failed insert', GAPLESS, async (bills) => {
    await bills.transaction((tx) => tx.insert([{ tenant: 'a', note: 'taken' }]));
    await assert.rejects(
      bills.transaction((tx) => tx.insert(of('a', 'b')).then(() => Promise.reject(new Error('undo')))),
      /undo/,
    );
    let outcomes: PromiseSettledResult<unknown>[] = [];
    // PostgreSQL turns this commit into a rollback; the others commit.
    const failing = bills.transaction(async (tx) => {
      outcomes = await Promise.allSettled([tx.insert([{ tenant: 'a', note: 'taken' }])]);
    });
    await Promise.allSettled([failing]);
    assert.equal(outcomes[0]?.status, 'rejected');
    await bills.transaction((tx) => Promise.all(times(2, () => tx.insert(of('b', 'a')))));
    assert.deepEqual(await numbersIn(bills), ['a1', 'a2', 'a3', 'b1', 'b2']);
  });

  test('gapless numbers are refused where they could leave a gap or repeat', GAPLESS, async (bills) => {
    const refused = (write: Promise<unknown>, message: RegExp) =>
      assert.rejects(write, { code: 'UNSUPPORTED', message });
    await refused(
      bills.transaction((tx) => tx.upsert({ tenant: 'a', note: 'n' })),
      /may insert nothing/,
    );
    await refused(
      bills.transaction((tx) => tx.insert([{ tenant: 'a', number: 1 }])),
      /already has one/,
    );
    // The connection of those transactions is now back in the pool.
    await refused(bills.insert(of('a')), /in no transaction/);
    assert.deepEqual(await numbersIn(bills), []);
  });

  if (!options.parallelTransactions) return;
  test('transactions that hold every connection get gapless numbers', GAPLESS, async (bills) => {
    const meet = meetingOf(2);
    await Promise.all(
      ['a', 'b'].map((tenant) => bills.transaction((tx) => meet().then(() => tx.insert(of(tenant))))),
    );
    assert.deepEqual(await numbersIn(bills), ['a1', 'b1']);
  });
}
