// The exports of keyflake/testing.
export { type AdapterSuiteOptions, adapterSuite, type SuiteRow, type SuiteTable } from './adapter-suite.js';
export type { SuiteBill, SuiteBills } from './bill-suite.js';
export { assertNoRawKeys } from './raw-keys.js';
export { type StoreSuiteOptions, storeSuite } from './store-suite.js';
export type { DefineTest } from './suite.js';
export { type TestKeys, useTestKeys } from './test-keys.js';
