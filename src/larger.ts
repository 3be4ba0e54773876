/** `Math.max` for bigints. */
export const larger = (a: bigint, b: bigint) => (a > b ? a : b);
