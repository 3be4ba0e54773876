// State that all copies of the package in a process share.

/**
 * One value for the process, however many copies of the package are loaded.
 * Copies may be of different versions, so a value's shape must never change under its name.
 */
export function processWide<T>(name: string, create: () => T): T {
  const registry = globalThis as unknown as Record<symbol, T | undefined>;
  const key = Symbol.for(`keyflake.${name}`);
  registry[key] ??= create();
  return registry[key];
}

/** Raised with each release, since a class or a patch of one release must not serve another. */
const RELEASE = '2.0';

/** As `processWide`, for instances of our classes: shared only by the ESM and CommonJS copies of one release. */
export function releaseWide<T>(name: string, create: () => T): T {
  return processWide(`${RELEASE}.${name}`, create);
}

/** As `processWide`, made at first use, so that importing does no work. */
export function lazyProcessWide<T>(name: string, create: () => T): () => T {
  let value: T | undefined;
  return () => {
    value ??= processWide(name, create);
    return value;
  };
}
