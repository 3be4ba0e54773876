// Refuses options that nothing reads, since a misspelt one would leave its default in force.
import distance from 'leven';
import { KeyflakeError, show } from '../errors.js';
import { invalidOption } from './options.js';

/** Longer text is no slip of the fingers, and would be slow to compare. */
const MAX_COMPARED_LENGTH = 60;

/**
 * Throws INVALID_OPTION for an option that is not among `names`, and names the nearest one. `owner` names the call in
 * that message. A dotted name, such as `lease.layout`, is only ever suggested.
 */
export function checkOptions<T extends object>(
  options: T | null | undefined,
  owner: string,
  names: readonly string[],
): Partial<T> {
  if (typeof options === 'string')
    throw invalidOption(`The options of ${owner}`, options, `an object such as { ${names[0]}: … }`);
  // `ids.map(decodeSnowflake)` passes a number here.
  if (typeof options !== 'object' || options === null) return {};
  for (const [name, value] of Object.entries(options)) {
    const isKnown = names.includes(name) && !name.includes('.');
    if (!isKnown && value !== undefined) throw unknownOption(owner, name, names);
  }
  return options;
}

function unknownOption(owner: string, name: string, names: readonly string[]): KeyflakeError {
  const own = names.filter((each) => !each.includes('.'));
  return new KeyflakeError(
    'INVALID_OPTION',
    `${owner} has no option ${show(name)}. The nearest is ${nearestName(name, names)}; its options are ${own.join(', ')}.`,
  );
}

/** The name that is most like the typed one. Of a dotted name, only the last part counts. */
export function nearestName(typed: string, names: readonly string[]): string | undefined {
  const fold = (name: string) =>
    name
      .replace(/^.*\./, '')
      .replace(/[\s_-]/g, '')
      .toLowerCase();
  const wanted = fold(typed.slice(0, MAX_COMPARED_LENGTH));
  const difference = (name: string) =>
    distance(wanted, fold(name)) / Math.max(wanted.length, fold(name).length);
  return names.toSorted((a, b) => difference(a) - difference(b))[0];
}
