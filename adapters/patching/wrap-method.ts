// Wraps a method of a library, and fails with a typed error where there is none.
import { KeyflakeError } from '../../src/errors.js';
import { releaseWide } from '../../src/process-wide.js';

/** Takes the place of a method. It is given the receiver, the arguments and the original. */
export type Wrapper<Self, Args extends unknown[], Result> = (
  self: Self,
  args: Args,
  original: (...args: Args) => Result,
) => unknown;

/**
 * Replaces a method with `wrapper`. Fails with UNSUPPORTED if there is no such method.
 */
export function wrapMethod<Self, Args extends unknown[] = unknown[], Result = unknown>(
  target: object,
  name: string,
  wrapper: Wrapper<Self, Args, Result>,
): void {
  const methods = target as Record<string, ((this: Self, ...args: Args) => unknown) | undefined>;
  const original = methods[name] ?? requirePart<never>(undefined, `${target.constructor?.name}.${name}()`);
  methods[name] = function (this: Self, ...args: Args) {
    return wrapper(this, args, original.bind(this) as (...args: Args) => Result);
  };
}

/** Checks that a private part of a library is there. */
export function requirePart<T>(
  part: T | undefined | null,
  name: string,
  versions = 'a version that keyflake supports',
): T {
  if (part !== undefined && part !== null) return part;
  throw missingPart(name, versions);
}

export function missingPart(name: string, versions: string): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    `keyflake relies on ${name}, which the installed version lacks. Use ${versions}, or upgrade keyflake.`,
  );
}

/** Patches an object of a library once, however often the adapter is loaded, and keeps what the patch returns. */
export function onceFor<T>(target: object, purpose: string, patch: () => T): T {
  const results = releaseWide(`once.${purpose}`, () => new WeakMap<object, T>());
  if (!results.has(target)) results.set(target, patch());
  return results.get(target) as T;
}
