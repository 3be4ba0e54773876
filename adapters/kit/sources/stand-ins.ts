// Where `useTestKeys` plugs in.
import { releaseWide } from '../../../src/process-wide.js';
import type { LayoutInput } from '../../../src/snowflake/layout.js';
import type { KeyField } from '../keys/field.js';
import type { Key } from '../keys/types.js';

/** Makes every key in place of the real generators. */
export interface StandIn {
  /** Undefined means any client. */
  client?: object;
  /** The raw keys that have been made or hidden since it began, each with its field's label. */
  rawKeys: Map<string, string>;
  nextKey(field: KeyField, layout: LayoutInput | undefined): Key;
  nextTicket(counter: string, floor: bigint): bigint;
}

export const standIns = releaseWide('stand-ins', (): StandIn[] => []);

/** Tells `assertNoRawKeys` what to look for. */
export function noteRawKeys(field: KeyField, keys: Key[]): void {
  if (field.spec.publicName === false) return;
  for (const { rawKeys } of standIns) for (const key of keys) rawKeys.set(`${key}`, field.label);
}
