import { KeyflakeError } from '../../src/errors.js';
import { checkOptions } from '../../src/input/known-options.js';
import { createPublicIds, type PublicIds } from '../../src/public-id/public-ids.js';
import type { Secret } from '../../src/public-id/secrets.js';
import type { KeyField } from './key-field.js';
import { onceFor } from './wrap-method.js';

export interface PublicIdSettings {
  /** At least 32 random bytes or characters. */
  secret: Secret;
  /** Still decoded, no longer used to encode. */
  previousSecrets?: readonly Secret[];
  /** By public name: `{ Order: 'ord' }` gives ids such as `ord_Zm9v…`. */
  prefixes?: Record<string, string>;
}

/** Fails at set-up, not at the first response. */
export function checkPublicIdSettings(settings: PublicIdSettings): void {
  const known = {
    of: 'publicIds',
    vital: ['secret', 'previousSecrets', 'prefixes'],
    mistakes: { prefix: 'prefixes' },
  };
  const { secret = '', previousSecrets, prefixes } = checkOptions(settings, known);
  for (const prefix of [undefined, ...Object.values(prefixes ?? {})])
    createPublicIds({ entity: 'any', kind: 'snowflake', secret, previousSecrets, prefix });
}

/** A key's own settings decide its strings, so that a foreign key shows the same one from any client. */
export function ownSettings(field: KeyField): { settings?: PublicIdSettings } {
  return onceFor(field, 'public-settings', () => ({}));
}

export const isShownAsIs = ({ spec }: KeyField) => spec.publicName === false;

export function codecOf(field: KeyField, fallback: PublicIdSettings | undefined): PublicIds {
  const settings = ownSettings(field).settings ?? fallback;
  if (!settings) {
    throw new KeyflakeError(
      'NOT_SET_UP',
      `${field.label} has no public ids. Add publicIds: { secret } to the options where its key is set up.`,
    );
  }
  const codecs = onceFor(settings, 'public-codecs', () => new WeakMap<KeyField, PublicIds>());
  const { spec, facts, label } = field;
  const entity = spec.publicName || (facts.isId ? facts.entity : label);
  const { secret, previousSecrets, prefixes = {} } = settings;
  const prefix = Object.hasOwn(prefixes, entity) ? prefixes[entity] : undefined;
  const kind = spec.type === 'integer' ? 'snowflake' : spec.type;
  const codec = codecs.get(field) ?? createPublicIds({ entity, kind, secret, previousSecrets, prefix });
  codecs.set(field, codec);
  return codec;
}
