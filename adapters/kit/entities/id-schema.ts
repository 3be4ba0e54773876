import { KeyflakeError } from '../../../src/errors.js';
import { invalidOption } from '../../../src/input/options.js';
import { type KeyedEntity, placeOf } from './entity.js';
import {
  codecOf,
  isShownAsIs,
  notAPublicId,
  type PublicIdSettings,
  publicNameOf,
  settingsOf,
} from './public-codec.js';
import type { IdSchema } from './public-types.js';

/**
 * Takes an id as the outside has it: its public id or, for a key that has none, the key. It gives what the property
 * holds. Nothing is looked up before the first use, so it can be made while routes are declared.
 */
export function idSchema(
  entityOf: () => KeyedEntity,
  settingsOfClient: () => PublicIdSettings | undefined,
): IdSchema {
  function describe() {
    const entity = entityOf();
    const { key, holder = key } = placeOf(entity);
    if (!key || !holder) throw invalidOption('The entity', entity.name, 'one whose id is one keyflake key');
    const settings = settingsOf(key) ?? settingsOfClient();
    const hasPublicIds = key.spec.isPublic || (settings && !isShownAsIs(key));
    return { key, holder, codec: hasPublicIds ? codecOf(key, settings) : undefined };
  }

  function validate(value: unknown) {
    const { key, holder, codec } = describe();
    try {
      const id = codec ? codec.tryDecodeAll([value])[0] : key.parse(value);
      if (id === undefined) throw notAPublicId('This', key);
      return { value: holder.format(id) };
    } catch (error) {
      if (!(error instanceof KeyflakeError)) throw error;
      return { issues: [{ message: error.message }] };
    }
  }

  function input() {
    const { key, codec } = describe();
    const pattern = codec?.pattern ?? (key.spec.type === 'integer' ? '^[0-9]{1,19}$' : undefined);
    return { type: 'string', description: `An id of ${publicNameOf(key)}`, ...(pattern && { pattern }) };
  }

  function output() {
    const { key, holder, codec } = describe();
    if (!codec && holder.facts.as === 'string') return input();
    return key.spec.isPublic
      ? input()
      : { type: ['bigint', 'number'].includes(holder.facts.as) ? 'integer' : 'string' };
  }

  return { '~standard': { version: 1, vendor: 'keyflake', validate, jsonSchema: { input, output } } };
}
