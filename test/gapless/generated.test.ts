// Seeded transactions run side by side on a table with no unique index, which could hide a repeat.
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { describeOn, freshDatabase, sql } from '../support/databases.js';
import { times } from '../support/helpers.js';
import { BILLS, OPENERS } from './bills.js';

const TRANSACTIONS = Number(process.env.KEYFLAKE_CASES ?? 100);
const SEED = Number(process.env.KEYFLAKE_SEED ?? 20200101);
const TENANTS = ['a', 'b', 'c'];
const CLIENTS = 3;
const UNDO = new Error('undo');

const tenant = fc.constantFrom(...TENANTS);
const rows = fc.array(
  fc.record({
    tenant,
    // This note is taken, so the insert fails.
    note: fc.oneof({ weight: 9, arbitrary: fc.constant(null) }, fc.constant('taken')),
  }),
  { minLength: 1, maxLength: 3 },
);
const { step } = fc.letrec((tie) => ({
  step: fc.record({
    /** As a program does that catches an error and goes on. */
    isErrorIgnored: fc.boolean(),
    action: fc.oneof(
      { maxDepth: 2 },
      { weight: 4, arbitrary: fc.record({ insert: rows }) },
      { weight: 1, arbitrary: fc.record({ insertAtOnce: fc.array(rows, { minLength: 2, maxLength: 3 }) }) },
      { weight: 3, arbitrary: fc.record({ lockTenant: tenant }) },
      { weight: 1, arbitrary: fc.record({ pauseMs: fc.nat(5) }) },
      { weight: 2, arbitrary: fc.record({ savepoint: tie('block') }) },
    ),
  }),
  block: fc.record({ steps: fc.array(tie('step'), { maxLength: 2 }), isUndone: fc.boolean() }),
}));
const transaction = fc.record({
  level: fc.constantFrom('read uncommitted', 'read committed', 'repeatable read', 'serializable'),
  steps: fc.array(step, { minLength: 1, maxLength: 4 }),
  isUndone: fc.nat(4).map((roll) => roll === 2),
});

async function runBlock(tx, { steps, isUndone }, errors) {
  for (const { action, isErrorIgnored } of steps) {
    try {
      await runAction(tx, action, errors);
    } catch (error) {
      errors.push(error);
      if (!isErrorIgnored) throw error;
    }
  }
  if (isUndone) throw UNDO;
}

async function runAction(tx, { insert, insertAtOnce, lockTenant, pauseMs, savepoint }, errors) {
  const copy = (given) => given.map((row) => ({ ...row }));
  if (insert) return tx.insert(copy(insert));
  if (lockTenant) return tx.raw(`SELECT name FROM tenant WHERE name = '${lockTenant}' FOR UPDATE`);
  if (savepoint) return tx.savepoint((inner) => runBlock(inner, savepoint, errors));
  if (!insertAtOnce) return sleep(pauseMs);
  const outcomes = await Promise.allSettled(insertAtOnce.map((each) => tx.insert(copy(each))));
  const failure = outcomes.find(({ status }) => status === 'rejected');
  if (failure) throw failure.reason;
}

async function shop(kind) {
  const url = await freshDatabase(kind);
  const statements = [
    ...BILLS,
    'CREATE TABLE tenant (name VARCHAR(400) PRIMARY KEY)',
    `INSERT INTO tenant VALUES ('old'), ${TENANTS.map((name) => `('${name}')`)}`,
    'ALTER TABLE bill ADD FOREIGN KEY (tenant) REFERENCES tenant (name)',
    "INSERT INTO bill VALUES ('old', 'old', 1, 'taken')",
  ];
  if (kind === 'postgres')
    statements.push(`ALTER DATABASE ${new URL(url).pathname.slice(1)} SET deadlock_timeout = '10ms'`);
  for (const statement of statements) await sql(url, statement);
  return url;
}

describeOn(['mysql', 'mariadb', 'postgres'], 'generated transactions', (kind) => {
  describe.each(Object.keys(OPENERS))('%s', (orm) => {
    test('leave each scope numbered 1 to n', async () => {
      const url = await shop(kind);
      const waiting = fc.sample(transaction, { numRuns: TRANSACTIONS, seed: SEED });
      const errors = [];
      async function work(bills) {
        for (let next = waiting.pop(); next; next = waiting.pop()) {
          const block = next;
          await bills.transaction((tx) => runBlock(tx, block, errors), block.level).catch(() => {});
        }
      }
      const workers = times(CLIENTS, async () => {
        const dialect = kind === 'postgres' ? kind : 'mysql';
        const bills = await OPENERS[orm](dialect, url, { scope: 'tenant', gapless: true });
        onTestFinished(bills.close);
        await Promise.all([work(bills), work(bills)]);
      });
      await Promise.all(workers);

      const stored = await sql(url, "SELECT tenant, number FROM bill WHERE id <> 'old' ORDER BY number");
      for (const name of TENANTS) {
        const numbers = stored.filter((row) => row.tenant === name).map(({ number }) => Number(number));
        expect(numbers, `the numbers of ${name}`).toEqual(times(numbers.length, (index) => index + 1));
      }
      expect(stored.length, 'rows stored').toBeGreaterThan(TRANSACTIONS / 10);
      const deadlocks = errors.filter((error) => /deadlock/i.test(inspect(error, { depth: 5 })));
      expect(deadlocks.length, 'deadlocks met').toBeGreaterThan(0);
    });
  });
});
