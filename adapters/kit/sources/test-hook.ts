// Where `useTestKeys` plugs in.
import { releaseWide } from '../../../src/process-wide.js';
import type { SnowflakeLayout } from '../../../src/snowflake/layout.js';
import type { KeyField } from '../declare/field.js';
import type { Key } from '../declare/key-types.js';

/** Makes every key in place of the real generators. */
export interface TestKeyMaker {
  /** Undefined means any client. */
  client?: object;
  /** The raw keys that have been made or hidden since it began, each with its field's label. */
  rawKeys: Map<string, string>;
  nextKey(field: KeyField, layout: SnowflakeLayout | undefined): Key;
  nextTicket(counter: string, floor: bigint): bigint;
}

export const testKeyMakers = releaseWide('stand-ins', (): TestKeyMaker[] => []);

/** Tells `assertNoRawKeys` what to look for. */
export function noteRawKeys(field: KeyField, keys: Key[]): void {
  if (field.spec.publicName === false) return;
  for (const { rawKeys } of testKeyMakers) for (const key of keys) rawKeys.set(`${key}`, field.label);
}
