// Hexadecimal digits, for the generators that build their text in one call.

const DIGITS = Uint8Array.from('0123456789abcdef', (digit) => digit.charCodeAt(0));

/**
 * The character code of the hex digit at bit `shift` of a 32-bit word. Hot paths hand these to one
 * `String.fromCharCode`, which gives a flat string faster than joining pieces or calling into Buffer.
 */
export function digit(word: number, shift: number): number {
  return DIGITS[(word >>> shift) & 15] as number;
}
