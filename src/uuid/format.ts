// Writes a UUID's text.
import { digit } from '../hex.js';

const DASH = 45;

/** Four 32-bit words as UUID text, with the version and variant bits set (RFC 9562, 4.1 and 4.2). */
export function formatUuid(version: number, a: number, b: number, c: number, d: number): string {
  const variant = 8 | ((c >>> 28) & 3);
  // biome-ignore format: one line for each group of the UUID
  return String.fromCharCode(
    digit(a, 28), digit(a, 24), digit(a, 20), digit(a, 16), digit(a, 12), digit(a, 8), digit(a, 4), digit(a, 0),
    DASH, digit(b, 28), digit(b, 24), digit(b, 20), digit(b, 16),
    DASH, digit(version, 0), digit(b, 8), digit(b, 4), digit(b, 0),
    DASH, digit(variant, 0), digit(c, 24), digit(c, 20), digit(c, 16),
    DASH, digit(c, 12), digit(c, 8), digit(c, 4), digit(c, 0),
    digit(d, 28), digit(d, 24), digit(d, 20), digit(d, 16), digit(d, 12), digit(d, 8), digit(d, 4), digit(d, 0),
  );
}
