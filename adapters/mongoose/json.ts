/** A copy in which each bigint is a string, since JSON has no number that could hold one. */
export function stringifyBigInts(value: unknown): unknown {
  if (typeof value === 'bigint') return `${value}`;
  if (Array.isArray(value)) return value.map(stringifyBigInts);
  if (typeof value !== 'object' || value === null || Object.getPrototypeOf(value) !== Object.prototype)
    return value;
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, stringifyBigInts(each)]));
}
