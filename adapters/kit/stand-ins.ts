import { processWide } from '../../src/process-wide.js';
import type { LayoutInput } from '../../src/snowflake/layout.js';
import type { KeyField } from './key-field.js';
import type { Key } from './key-types.js';
import type { Scope } from './scope.js';
import type { StoredKeys } from './table-access.js';

/** Makes every key in place of the real generators, as `keyflake/testing` does. */
export interface StandIn {
  /** Undefined means any client. */
  client?: object;
  next(field: KeyField, layout: LayoutInput | undefined, stored?: StoredKeys, scope?: Scope): Key;
}

export const standIns = processWide('stand-ins', (): StandIn[] => []);
