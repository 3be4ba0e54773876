import { KeyflakeError, show } from '../../../src/errors.js';
import { nearestName } from '../../../src/input/known-options.js';
import type { KeyField } from '../keys/field.js';
import { type PublicIdSettings, publicNameOf } from './public-codec.js';

/**
 * A prefix under a mistyped name would go unused, and mending it later would break every URL. Where other clients
 * may have the entity, a name is wrong only if it is one of these in another letter case or number.
 */
export function checkPrefixes(
  settings: PublicIdSettings | undefined,
  fields: KeyField[],
  isPartial = false,
): void {
  const names = [...new Set(fields.map(publicNameOf))];
  const plain = (name = '') => name.replace(/s$/i, '').toLowerCase();
  for (const given of Object.keys(settings?.prefixes ?? {})) {
    const nearest = nearestName(given, names);
    if (names.includes(given) || (isPartial && plain(given) !== plain(nearest))) continue;
    throw new KeyflakeError(
      'INVALID_OPTION',
      `publicIds.prefixes has ${show(given)}, which names no key. The nearest is ${nearest}; the names are ${names.join(', ')}.`,
    );
  }
}
