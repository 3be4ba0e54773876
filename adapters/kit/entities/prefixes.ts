import { looksLike } from '../../../src/input/known-options.js';
import { warn } from '../../../src/warn.js';
import type { KeyField } from '../keys/field.js';
import { type PublicIdSettings, publicNameOf } from './public-codec.js';

/**
 * A prefix under a mistyped name would go unused, and mending it later would break every URL. Where other clients
 * may have the entity, only a near miss is told of.
 */
export function checkPrefixes(
  settings: PublicIdSettings | undefined,
  fields: KeyField[],
  isPartial = false,
): void {
  const names = [...new Set(fields.map(publicNameOf))];
  const plain = (name: string) => name.replace(/s$/i, '');
  for (const given of Object.keys(settings?.prefixes ?? {}).filter((name) => !names.includes(name))) {
    const near = names.find((name) => looksLike(plain(given), plain(name)));
    if (!near && isPartial) continue;
    const hint = near ? `Did you mean ${near}?` : `The names are ${names.join(', ')}.`;
    warn(`publicIds.prefixes has ${JSON.stringify(given)}, which names no key, so it is not used. ${hint}`);
  }
}
