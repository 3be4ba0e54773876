// Crockford's base 32, as ULIDs and TypeIDs write it.

/** Crockford's alphabet, which sorts as its values do. */
export const LOWER = '0123456789abcdefghjkmnpqrstvwxyz';
export const UPPER = LOWER.toUpperCase();

/** 128 bits as 26 characters: 48 of time, then four words of 20. One call, so that the string is flat. */
export function formatBase32(
  alphabet: string,
  ms: number,
  a: number,
  b: number,
  c: number,
  d: number,
): string {
  const at = (word: number, shift: number) => alphabet.charCodeAt((word >>> shift) & 31);
  const [high, low] = [(ms / 2 ** 25) | 0, ms & 0x1ffffff];
  // biome-ignore format: one word a line
  return String.fromCharCode(
    at(high, 20), at(high, 15), at(high, 10), at(high, 5), at(high, 0),
    at(low, 20), at(low, 15), at(low, 10), at(low, 5), at(low, 0),
    at(a, 15), at(a, 10), at(a, 5), at(a, 0),
    at(b, 15), at(b, 10), at(b, 5), at(b, 0),
    at(c, 15), at(c, 10), at(c, 5), at(c, 0),
    at(d, 15), at(d, 10), at(d, 5), at(d, 0),
  );
}

/** From 26 lower-case characters to 32 hex digits. */
export function base32ToHex(text: string): string {
  const value = [...text].reduce((sum, letter) => (sum << 5n) | BigInt(LOWER.indexOf(letter)), 0n);
  return value.toString(16).padStart(32, '0');
}

export function hexToBase32(alphabet: string, hex: string): string {
  const word = (from: number, to: number) => Number.parseInt(hex.slice(from, to), 16);
  return formatBase32(alphabet, word(0, 12), word(12, 17), word(17, 22), word(22, 27), word(27, 32));
}
