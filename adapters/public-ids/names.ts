// Each hidden key's ids are made under a public name. It must be written down, or a rename or a minifier would change every URL.
import { KeyflakeError, show } from '../../src/errors.js';
import { nearestName } from '../../src/input/known-options.js';
import type { KeyField } from '../kit/declare/field.js';
import { entryIn, type PublicIdSettings, settingsOf } from './settings.js';

export const isShownAsIs = ({ spec }: KeyField) => spec.publicName === false;

export const publicNameOf = ({ spec, facts, label }: KeyField) =>
  spec.publicName || (facts.isId ? facts.entity : label);

/** Whether a key would be hidden under a name that the program's source does not hold. */
export function lacksName(field: KeyField, fallback: PublicIdSettings | undefined): boolean {
  const settings = settingsOf(field) ?? fallback;
  if (!settings || field.spec.publicName !== undefined || field.spec.type === 'text') return false;
  return entryIn(settings.prefixes, publicNameOf(field)) === undefined;
}

export function unnamedKeys(fields: KeyField[]): KeyflakeError {
  const names = [...new Set(fields.map(publicNameOf))];
  const entries = names.map((name) => `${JSON.stringify(name)}: ""`);
  return new KeyflakeError(
    'UNDECLARED',
    `The public name of ${names.join(', ')} is not written down, so a rename would change its ids. Give each key a publicName (false shows it as it is), or add to publicIds.prefixes: { ${entries.join(', ')} }`,
  );
}

/**
 * An entry under a mistyped name would go unused, and mending it later would break every URL. Where other clients
 * may have the entity, a name is wrong only if it is one of these in another letter case or number.
 */
export function refuseUnusedNames(settings: PublicIdSettings, fields: KeyField[], isPartial: boolean): void {
  const names = [...new Set(fields.map(publicNameOf))];
  const plain = (name = '') => name.replace(/s$/i, '').toLowerCase();
  for (const option of ['prefixes', 'acceptRawUpTo'] as const) {
    for (const given of Object.keys(settings[option] ?? {})) {
      const nearest = nearestName(given, names);
      if (names.includes(given) || (isPartial && plain(given) !== plain(nearest))) continue;
      throw new KeyflakeError(
        'INVALID_OPTION',
        `publicIds.${option} has ${show(given)}, which names no key. The nearest is ${nearest}; the names are ${names.join(', ')}.`,
      );
    }
  }
}

/** Two tables that have one name from a base class or a shared declaration would take each other's ids. */
export function refuseInheritedNames(fields: KeyField[]): void {
  const firstUsers = new Map<unknown, KeyField>();
  for (const field of fields.filter((each) => !isShownAsIs(each))) {
    const origin = field.spec.publicName ? field.spec.declaration : publicNameOf(field);
    const first = firstUsers.get(origin) ?? field;
    firstUsers.set(origin, first);
    if (first.facts.table === field.facts.table) continue;
    throw new KeyflakeError(
      'INVALID_OPTION',
      `The tables ${first.facts.table} and ${field.facts.table} both inherit the public name ${show(publicNameOf(field))}, so an id of one would open a row of the other. Give each a publicName of its own; or give none, and name each in publicIds.prefixes.`,
    );
  }
}
