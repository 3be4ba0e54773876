export type { CounterAdvance, KeyStore, LeaseRow } from '../../src/store/key-store.js';
export { memoryStore } from '../../src/store/memory.js';
export { mongoStore } from './mongodb.js';
export { mysqlStore } from './mysql.js';
export { postgresStore } from './postgres.js';
export { storeSchema } from './schema.js';
export { sqliteStore } from './sqlite.js';
