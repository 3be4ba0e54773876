import { KeyflakeError } from '../errors.js';
import { warn } from '../warn.js';
import { invalidOption } from './options.js';

export interface KnownOptions {
  /** Names the options in messages. */
  of: string;
  /** Without one of these, an id could repeat or be misread. */
  vital?: readonly string[];
  others?: readonly string[];
  /** Likely mistakes, each with the option that was meant. A path such as `lease.layout` is always vital. */
  mistakes?: Readonly<Record<string, string>>;
}

/** Mistakes for options that belong one level down. */
export function belongIn(parent: string, names: readonly string[]): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, `${parent}.${name}`]));
}

/**
 * Names any option that nothing reads. It is an error where it was meant as a vital one, and
 * otherwise a warning, since programs pass objects that hold more.
 */
export function checkOptions<T extends object>(
  options: T | null | undefined,
  known: KnownOptions,
): Partial<T> {
  if (typeof options === 'string' && known.vital?.length)
    throw invalidOption(`The options of ${known.of}`, options, `an object such as { ${known.vital[0]}: … }`);
  // `ids.map(decodeSnowflake)` passes a number here.
  if (typeof options !== 'object' || options === null) return {};
  // An instance, such as a generator given for its layout, has fields of its own.
  if (options.constructor?.name !== 'Object') return options;
  for (const name in options) {
    if (!known.vital?.includes(name) && !known.others?.includes(name) && options[name] !== undefined)
      reportUnknown(name, options, known);
  }
  return options;
}

function reportUnknown(
  name: string,
  options: object,
  { of, vital = [], others = [], mistakes = {} }: KnownOptions,
) {
  const candidates = [...vital, ...others, ...Object.keys(mistakes)];
  const like = candidates.find((each) => each === name) ?? candidates.find((each) => looksLike(name, each));
  const meant = like && (mistakes[like] ?? like);
  const hint = meant ? `Did you mean ${meant}?` : `Its options are ${[...vital, ...others].join(', ')}.`;
  const message = `${of} has no option ${JSON.stringify(name)}. ${hint}`;
  const given = meant
    ?.split('.')
    .reduce<unknown>((holder, part) => (holder as Record<string, unknown>)?.[part], options);
  if (meant && given === undefined && (meant.includes('.') || vital.includes(meant)))
    throw new KeyflakeError('INVALID_OPTION', message);
  warn(message);
}

/** Equal but for case and separators, and one slip of the fingers. */
export function looksLike(typed: string, name: string): boolean {
  const [a = '', b = ''] = [typed, name].map((text) => text.toLowerCase().replace(/[\s_-]/g, ''));
  if (a === b) return true;
  if (b.length < 5) return false;
  const at = [...a].findIndex((letter, index) => letter !== b[index]);
  if (at < 0) return b.length - a.length === 1;
  const rests = [
    [1, 0],
    [0, 1],
    [1, 1],
  ].map(([skipA = 0, skipB = 0]) => a.slice(at + skipA) === b.slice(at + skipB));
  return (
    rests.includes(true) ||
    (a[at] === b[at + 1] && a[at + 1] === b[at] && a.slice(at + 2) === b.slice(at + 2))
  );
}
