// The `publicIds` option of every adapter.
import { KeyflakeError } from '../../src/errors.js';
import { type IntegerId, parseIntegerId } from '../../src/input/integer-id.js';
import { checkOptions } from '../../src/input/known-options.js';
import { invalidOption } from '../../src/input/options.js';
import { createPublicIds } from '../../src/public-id/public-ids.js';
import type { Secret } from '../../src/public-id/secrets.js';
import type { KeyField } from '../kit/declare/field.js';

/**
 * How keys are hidden.
 *
 * @example
 * publicIds: { secret, prefixes: { Order: 'ord' }, references: { 'Order.createdBy': User } }
 */
export interface PublicIdSettings {
  /** At least 32 random bytes or characters, as from `openssl rand -base64 32`. */
  secret: Secret;
  /** Still decoded, no longer used to encode. */
  previousSecrets?: readonly Secret[];
  /** By public name: `{ Order: 'ord' }` gives ids such as `ord_Zm9v…`, and `''` gives ids with no prefix. */
  prefixes?: Record<string, string>;
  /** For each column that could hold a hidden key and has no foreign key: whose keys it holds, or `false` for none. */
  references?: Record<string, object | string | false>;
  /** By public name: `parseId` and `idSchema` also take raw integer keys up to this one, for links from before they were hidden. */
  acceptRawUpTo?: Record<string, IntegerId>;
  /** Default true. `false` leaves whatever is undeclared as it is, where it would be refused. */
  strict?: boolean;
}

const TABLES = {
  prefixes: "{ Order: 'ord' }",
  references: "{ 'Order.createdBy': User }",
  acceptRawUpTo: '{ User: 52000 }',
} as const;

/** Fails at set-up, not at the first response. */
export function checkPublicIdSettings(settings: PublicIdSettings): void {
  if (typeof settings !== 'object' || ArrayBuffer.isView(settings))
    throw new KeyflakeError('INVALID_OPTION', 'publicIds must be an object such as { secret }.');
  checkOptions(settings, 'publicIds', ['secret', 'previousSecrets', 'strict', ...Object.keys(TABLES)]);
  for (const [name, example] of Object.entries(TABLES)) {
    const table = settings[name as keyof typeof TABLES] ?? {};
    if (typeof table !== 'object' || Array.isArray(table))
      throw invalidOption(`publicIds.${name}`, table, `an object such as ${example}`);
  }

  const { secret = '', previousSecrets, prefixes, acceptRawUpTo } = settings;
  for (const prefix of ['', ...Object.values(prefixes ?? {})])
    createPublicIds({ entity: 'any', kind: 'snowflake', secret, previousSecrets, prefix });
  for (const limit of Object.values(acceptRawUpTo ?? {})) parseIntegerId(limit);
}

/** An entry of one of the settings' tables. A name such as `constructor` finds nothing. */
export function entryIn<Value>(table: Record<string, Value> | undefined, name: string): Value | undefined {
  return table && Object.hasOwn(table, name) ? table[name] : undefined;
}

/** Kept apart from the fields, so that logging one shows no secret. */
const settingsByField = new WeakMap<KeyField, PublicIdSettings | undefined>();

/** A key's own settings decide its ids, so that a foreign key shows the same one from any client. */
export function useSettings(field: KeyField, settings: PublicIdSettings | undefined): void {
  settingsByField.set(field, settings);
}

export const settingsOf = (field: KeyField) => settingsByField.get(field);
