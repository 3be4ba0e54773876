export type { KeyOptions } from '../kit/keyring.js';
export { type KeyColumnOptions, keyColumn, ObjectId, SnowflakeId, TicketId, UuidId } from './decorators.js';
export { withKeys } from './with-keys.js';
