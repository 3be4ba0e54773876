// The exports of keyflake/typeorm.
export type { KeyChoice, KeyOptions, KeysStatus, Public, PublicId } from '../kit/index.js';
export {
  type IntegerKeyOptions,
  KeyColumn,
  type KeyColumnOptions,
  keyColumn,
  ObjectIdKey,
  ObjectIdKey as ObjectId,
  SnowflakeId,
  type TextKeyOptions,
  TicketId,
  UuidId,
} from './declare/decorators.js';
export { keysOf, type TypeormKeys } from './keys-of.js';
export { withKeys } from './with-keys.js';
