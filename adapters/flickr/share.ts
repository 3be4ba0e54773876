// A server's share of the integers: its increment and its offset.

/** The ids that a server may hand out: offset, offset + increment, and so on. */
export interface Share {
  increment: bigint;
  offset: bigint;
}

const gcd = (a: bigint, b: bigint): bigint => (b === 0n ? a : gcd(b, a % b));

export function overlap(a: Share, b: Share): boolean {
  return (a.offset - b.offset) % gcd(a.increment, b.increment) === 0n;
}

export function includes(share: Share, id: bigint): boolean {
  return (id - share.offset) % share.increment === 0n;
}

export function contains(outer: Share, inner: Share): boolean {
  return inner.increment % outer.increment === 0n && includes(outer, inner.offset);
}

export function describe({ increment, offset }: Share): string {
  return `auto_increment_increment ${increment} and auto_increment_offset ${offset}`;
}
