import { adapterSuite as publicSuite } from 'keyflake/testing';
import { expect, test } from 'vitest';
import { storeAt } from './databases.js';

/** The public suites assert with node:assert, which Vitest does not count. */
export const suiteTest = (name, body) => test(name, () => expect(body()).resolves.toBeUndefined());

export const adapterSuite = (options) => publicSuite({ test: suiteTest, storeOf: storeAt, ...options });

/** Whether a choice in the suite makes 64-bit integers. */
export const isInteger = (choice) =>
  ['snowflake', 'ticket'].includes(choice.kind ?? choice) || Boolean(choice.nextBatch);

export const asText = (rows) => rows.map(({ id, _id, name }) => ({ id: `${_id ?? id}`, name }));
