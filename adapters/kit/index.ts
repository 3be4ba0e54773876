// The exports of keyflake/kit, on which adapters are written.
export { KeyflakeError } from '../../src/errors.js';
export { checkOptions } from '../../src/input/known-options.js';
export { invalidOption } from '../../src/input/options.js';
export { releaseWide } from '../../src/process-wide.js';
export { warn } from '../../src/warn.js';
export type { ColumnAddress, ColumnFacts } from '../catalog/column-facts.js';
export { sqlAccess } from '../catalog/sql-access.js';
export type { Scope, Span, StoredKeys, TableAccess } from '../catalog/table-access.js';
export { onceFor, requirePart, wrapMethod } from '../patching/wrap-method.js';
export { type Cells, type PublicConverter, publicSpelling } from '../public-ids/column.js';
export type { Places } from '../public-ids/conversion.js';
export { noteSentKey, scrubError } from '../public-ids/scrub-error.js';
export type { PublicIdSettings } from '../public-ids/settings.js';
export type { IdSchema, KeyOf, Private, Public, PublicId } from '../public-ids/types.js';
export { comparisonsIn } from '../sql/comparisons.js';
export { readIntegersExactly } from '../sql/exact-integers.js';
export { bindIntegersExactly } from '../sql/exact-parameters.js';
export { bigIntReplacer } from '../sql/json.js';
export type { SqlSession } from '../sql/session.js';
export { storedSpelling } from '../sql/stored-spelling.js';
export { defaultStore } from '../stores/default-store.js';
export { quote } from '../stores/dialects/index.js';
export { createKeys } from './create-keys.js';
export type {
  CommonChoice,
  IntegerGenerator,
  KeyChoice,
  KeyForm,
  KeyKind,
  TextGenerator,
  TicketChoice,
} from './declare/choice.js';
export { KeyCodec } from './declare/codec.js';
export type { KeyedEntity, Property } from './declare/entity.js';
export { type FieldFacts, KeyField } from './declare/field.js';
export type { EntityInfo, PropertyInfo } from './declare/graph.js';
export type { Key } from './declare/key-types.js';
export { choiceOptionsOf, isPaddedInText, type KeySpec, keySpec } from './declare/spec.js';
export type {
  EntityKeys,
  EntityTypes,
  KeysHandle,
  KeysStatus,
  NextOptions,
  NextResult,
  StrangersTo,
} from './handle/types.js';
export type { Host, Keys } from './host.js';
export { checkKeyOptions, type KeyOptions } from './options.js';
export type { NewRow } from './write/batches.js';
export { mapKeys } from './write/map-keys.js';
