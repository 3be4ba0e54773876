import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { KeyField, Keyring, keySpec, keysHandle, keysInHand, sqlAccess } from 'keyflake/kit';
import { memoryStore } from 'keyflake/stores';
import { sql as raw } from 'kysely';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { BILLS } from '../gapless/bills.js';
import { openKysely } from '../kysely/open.js';
import { kyselySuite } from '../kysely/suite.js';
import { describeOn, freshDatabase, scratchFolder, sql } from '../support/databases.js';
import { typed } from '../support/helpers.js';
import { builtRelease } from '../support/release.js';

mkdirSync('.cache', { recursive: true });
const folder = scratchFolder(afterAll, join(process.cwd(), '.cache'));
cpSync(join(builtRelease('1.1.0'), 'adapters/kysely'), join(folder, 'kysely'), { recursive: true });
mkdirSync(join(folder, 'kit'));
writeFileSync(join(folder, 'kit/index.ts'), "export * from 'keyflake/kit';");

describeOn(['sqlite', 'postgres'], "the Kysely adapter of 1.1.0, on today's kit,", (kind) =>
  kyselySuite(kind, () => import(join(folder, 'kysely/index.ts'))),
);

const fieldOf = (choice) =>
  new KeyField(keySpec(choice, 'The key'), {
    entity: 'Bill',
    property: 'number',
    table: 'bill',
    column: 'number',
    scope: ['tenant'],
    as: 'number',
  });

test('a keyring gives keys in hand once it is ready, and none after it closes', async () => {
  const [ticket, snowflake] = [fieldOf('ticket'), fieldOf('snowflake')];
  const source = { owner: {}, openStore: async () => memoryStore(), stocksTickets: true };
  const options = { lease: { layout: 'safe53' } };
  const keyring = new Keyring([ticket, snowflake], source, options);
  const places = [ticket, snowflake, ticket].map((field) => ({ keyring, field, scope: [] }));
  expect(keysInHand(places, false)).toBeUndefined();
  await keyring.ready({ readStored: async () => ({ largest: 4 }) });
  expect(keysInHand(places, false)).toEqual([5, expect.any(Number), 6]);
  expect([keyring.takeNow(ticket), keyring.takeNow(snowflake)]).toEqual([undefined, expect.any(Number)]);
  expect(await keyring.take(ticket, 2, {})).toEqual([7, 8]);
  expect((await keyring.takeForRows(ticket, [{}], undefined, {})).keys).toEqual([9]);
  await keyring.beforeTransaction({});
  expect(keyring.status().leasedUntil).toBeInstanceOf(Date);
  expect(new Keyring([], source, options).sharedState).toBe(keyring.sharedState);
  await keyring.close();
  expect(keyring.takeNow(snowflake)).toBeUndefined();
});

test('takeForRows gives gapless numbers, and takes them back', async () => {
  const url = await freshDatabase('sqlite');
  await sql(url, BILLS[0]);
  const db = openKysely('sqlite', url, { tables: {} });
  onTestFinished(() => db.destroy());
  const field = fieldOf({ kind: 'ticket', gapless: true, scope: 'tenant' });
  const keyring = new Keyring([field], { owner: {} }, {});
  await db.transaction().execute(async (tx) => {
    const query = async (text, parameters) =>
      (await tx.executeQuery({ ...raw.raw(text).compile(tx), parameters })).rows;
    const access = sqlAccess({ dialect: 'sqlite', query, transaction: tx });
    const take = (...tenants) => keyring.takeForRows(field, tenants, (tenant) => [tenant], access);
    const { keys, giveBack } = await take('a', 'b', 'a');
    await giveBack();
    await expect(take('a', null)).rejects.toEqual(typed('INVALID_OPTION'));
    expect([keys, (await take('a')).keys]).toEqual([[1, 1, 2], [1]]);
  });
});

test("a handle waits for its client, and lends its keyrings' secret to a key that has none", async () => {
  const [own, foreign, open] = [fieldOf('ticket'), fieldOf('ticket'), vi.fn()];
  const publicIds = { secret: crypto.getRandomValues(new Uint8Array(32)) };
  const keyrings = [
    new Keyring([], { owner: {} }, {}),
    new Keyring([own], { owner: {} }, { publicIds, store: memoryStore() }),
  ];
  const entity = {
    name: 'Bill',
    keys: new Map([['number', own]]),
    property: (name) => ({ key: name === 'other' ? foreign : own }),
  };
  const handle = keysHandle({
    keyrings: () => keyrings,
    entityOf: () => entity,
    access: { readStored: async () => ({}) },
    open,
  });
  const shown = handle.toPublic('Bill', { number: await handle.next('Bill'), other: 1 });
  expect([shown.other, open.mock.calls.length]).toEqual([shown.number, 1]);
});
