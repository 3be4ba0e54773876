// Accounts differ in what they may read, and a table may not exist yet. So an identity has parts,
// and only those that both sides know are compared.

export function identitiesDiffer(a: string, b: string): boolean {
  const known = new URLSearchParams(a);
  return [...new URLSearchParams(b)].some(([part, value]) => (known.get(part) ?? value) !== value);
}

/** `recorded`, with the parts that only `seen` has. */
export function mergeIdentities(recorded: string, seen: string): string {
  const known = new URLSearchParams(recorded);
  const added = seen.split('&').filter((pair) => !known.has(pair.split('=', 1)[0] as string));
  return [recorded, ...added].filter(Boolean).join('&');
}
