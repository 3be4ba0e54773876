export { KeyflakeError } from '../../src/errors.js';
export { checkOptions } from '../../src/input/known-options.js';
export { invalidOption } from '../../src/input/options.js';
export { warn } from '../../src/warn.js';
export { quote } from '../stores/dialects/index.js';
export { defaultStore } from './default-store.js';
export type { KeyedEntity, Property } from './entity.js';
export { readIntegersExactly } from './exact-integers.js';
export {
  type HandleSource,
  type KeysHandle,
  keysHandle,
  type NextOptions,
  type NextResult,
} from './handle.js';
export { bigIntReplacer } from './json.js';
export { type FieldFacts, KeyField } from './key-field.js';
export { checkKeyOptions, type KeyOptions } from './key-options.js';
export {
  type CommonChoice,
  type IntegerGenerator,
  type KeyChoice,
  type KeyForm,
  type KeyKind,
  type KeySpec,
  keySpec,
  type TextGenerator,
  type TicketChoice,
} from './key-spec.js';
export type { Key } from './key-types.js';
export { Keyring, type KeyringSource, type KeysStatus } from './keyring.js';
export { mapKeys } from './map-keys.js';
export { keysInHand, type PendingKey, writeWithKeys } from './pending-keys.js';
export type { PublicIdSettings } from './public-codec.js';
export type { RowKeys } from './row-tickets.js';
export type { Scope } from './scope.js';
export { type SqlSession, type StoredKeys, sqlAccess, type TableAccess } from './table-access.js';
export type { Public } from './to-public.js';
export { onceFor, requirePart, wrapMethod } from './wrap-method.js';
