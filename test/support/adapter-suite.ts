import { adapterSuite as publicSuite } from 'keyflake/testing';
import { expect, test } from 'vitest';
import { BILLS, OPENERS } from '../gapless/bills.js';
import { sql, storeAt } from './databases.js';

/** The public suites assert with node:assert, which Vitest does not count. */
export const suiteTest = (name, body) => test(name, () => expect(body()).resolves.toBeUndefined());

export const adapterSuite = (options) => publicSuite({ test: suiteTest, storeOf: storeAt, ...options });

/** The suite's `openBills` for one of the SQL libraries. */
export const billsOf = (orm, kind) => async (url, ticket, options) => {
  await sql(url, BILLS[0]);
  return OPENERS[orm](kind, url, ticket, options);
};

/** Whether a choice in the suite makes 64-bit integers. */
export const isInteger = (choice) =>
  ['snowflake', 'ticket'].includes(choice.kind ?? choice) || Boolean(choice.nextBatch);

export const asText = (rows) => rows.map(({ id, _id, name }) => ({ id: `${_id ?? id}`, name }));

/** The suite's table, for a library that makes none. */
export async function itemTable(url, choice) {
  const name = isInteger(choice) ? 'integer_item' : 'text_item';
  const id = `id ${isInteger(choice) ? 'BIGINT' : 'VARCHAR(60)'} NOT NULL PRIMARY KEY`;
  await sql(url, `CREATE TABLE IF NOT EXISTS ${name} (${id}, email VARCHAR(50) UNIQUE, name VARCHAR(50))`);
  return name;
}

/** The ids of the rows just inserted, for a database that returns none. */
export const idsOf = (stored, rows) =>
  rows.map(({ email }) => `${stored.find((row) => row.email === email).id}`);

/** Orders, their lines and the lines' notes, with keys that a double cannot hold. */
export const SHOP = [
  'CREATE TABLE orders (id BIGINT NOT NULL PRIMARY KEY, number BIGINT UNIQUE, total INTEGER)',
  'CREATE TABLE line (id BIGINT NOT NULL PRIMARY KEY, order_id BIGINT)',
  'CREATE TABLE note (id VARCHAR(36) NOT NULL PRIMARY KEY, line_id BIGINT)',
  'INSERT INTO orders VALUES (312590077454712837, 7, 5), (9, 8, 6)',
  'INSERT INTO line VALUES (312590077454712839, 312590077454712837), (99, 312590077454712837)',
  "INSERT INTO note VALUES ('017f22e2-79b0-7cc3-98c4-dc0c0c07398f', 312590077454712839)",
];
