export { KeyflakeError } from '../../src/errors.js';
export { checkOptions } from '../../src/input/known-options.js';
export { invalidOption } from '../../src/input/options.js';
export { releaseWide } from '../../src/process-wide.js';
export { warn } from '../../src/warn.js';
export type { ColumnFacts, KeyPlace } from '../catalog/column-facts.js';
export { type Cells, type PublicSpelling, publicSpelling } from '../public-ids/column.js';
export type { Places } from '../public-ids/conversion.js';
export { noteSentKey, scrubError } from '../public-ids/scrub-error.js';
export type { PublicIdSettings } from '../public-ids/settings.js';
export type { IdSchema, KeyOf, Private, Public, PublicId } from '../public-ids/types.js';
export type { SqlSession } from '../sql/session.js';
export { defaultStore } from '../stores/default-store.js';
export { quote } from '../stores/dialects/index.js';
export { comparisonsIn } from './comparisons.js';
export { createKeys, type Host, type Keys, type NewRow } from './create-keys.js';
export type { KeyedEntity, Property } from './entities/entity.js';
export type { EntityInfo, PropertyInfo } from './entities/graph.js';
export { mapKeys } from './entities/map-keys.js';
export type {
  EntityKeys,
  EntityTypes,
  KeysHandle,
  KeysStatus,
  NextOptions,
  NextResult,
  StrangersTo,
} from './handle-types.js';
export { KeyCodec } from './keys/codec.js';
export { type FieldFacts, KeyField } from './keys/field.js';
export { bigIntReplacer } from './keys/json.js';
export type {
  CommonChoice,
  IntegerGenerator,
  KeyChoice,
  KeyForm,
  KeyKind,
  KeySpec,
  TextGenerator,
  TicketChoice,
} from './keys/spec.js';
export { choiceOptionsOf, isPaddedInText, keySpec } from './keys/spec.js';
export { storedSpelling } from './keys/stored-spelling.js';
export type { Key } from './keys/types.js';
export { checkKeyOptions, type KeyOptions } from './options.js';
export { readIntegersExactly } from './patching/exact-integers.js';
export { bindIntegersExactly } from './patching/exact-parameters.js';
export { onceFor, requirePart, wrapMethod } from './patching/wrap-method.js';
export { sqlAccess } from './sql-access.js';
export type { Scope, Span, StoredKeys, TableAccess } from './table-access.js';
