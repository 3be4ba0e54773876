import { KeyflakeError } from '../../src/errors.js';
import { processWide } from '../../src/process-wide.js';

const SUPPORTED =
  'TypeORM 0.3.20 to 1.x, Prisma 6.16 to 7.x, Drizzle 0.40 to 0.45, Kysely 0.28 or later, mongodb 6 to 8, or Mongoose 8.10 to 9';

/**
 * Replaces a method with `wrapper`, which is given the receiver, the arguments and the original.
 * Fails with UNSUPPORTED if there is no such method.
 */
export function wrapMethod<Self, Args extends unknown[] = unknown[], Result = unknown>(
  target: object,
  name: string,
  wrapper: (self: Self, args: Args, original: (...args: Args) => Result) => unknown,
): void {
  const methods = target as Record<string, ((this: Self, ...args: Args) => unknown) | undefined>;
  const original = requirePart(methods[name], `${target.constructor?.name}.${name}()`);
  methods[name] = function (this: Self, ...args: Args) {
    return wrapper(this, args, (...passed) => original.apply(this, passed) as Result);
  };
}

/** Checks that a private part of a library is there. */
export function requirePart<T>(part: T | undefined | null, name: string, versions = SUPPORTED): T {
  if (part !== undefined && part !== null) return part;
  throw new KeyflakeError(
    'UNSUPPORTED',
    `keyflake relies on ${name}, which the installed version lacks. Use ${versions}, or upgrade keyflake.`,
  );
}

/** A value kept for an object, and made once however often the adapter is loaded: for patches and registries. */
export function onceFor<T>(target: object, purpose: string, create: () => T): T {
  const values = processWide(`once.${purpose}`, () => new WeakMap<object, T>());
  if (!values.has(target)) values.set(target, create());
  return values.get(target) as T;
}
