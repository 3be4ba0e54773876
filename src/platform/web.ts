// For browsers and workerd, which have no Node modules.
import { ecb } from '@noble/ciphers/aes.js';
import { hkdf } from '@noble/hashes/hkdf.js';
import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, hexToBytes, utf8ToBytes } from '@noble/hashes/utils.js';
import { KeyflakeError } from '../errors.js';
import type { Platform } from './platform.js';

/** Longer than the coarsest browser clock takes to move. */
const MAX_SPINS = 10_000_000;

let identity: Uint32Array | undefined;

/** There is no host and no process id, so each instance draws its own. */
function drawn(index: number): number {
  identity ??= crypto.getRandomValues(new Uint32Array(2));
  return identity[index] as number;
}

export const platform: Platform = {
  hostName: () => `web-${drawn(0).toString(16)}`,
  processId: () => drawn(1) & 0xffff,
  elapsed: () => performance.now(),
  block() {
    const start = performance.now();
    for (let spins = 0; spins < MAX_SPINS; spins++) if (performance.now() !== start) return;
    throw new KeyflakeError(
      'UNSUPPORTED',
      "This tick's snowflakes are used up, and this runtime's clock stands still while code runs. Make fewer at a time, with an awaited timer between.",
    );
  },
  unref() {},
  publish() {},
  warn: (message) => console.warn(`KeyflakeWarning: ${message}`),
  isBuildingSnapshot: () => false,
  afterSnapshot() {},

  fillRandom: (words) => void crypto.getRandomValues(words),
  sha256: (text) => sha256(utf8ToBytes(text)),
  hkdfSha256: (secret, salt, info, length) =>
    hkdf(sha256, secret, utf8ToBytes(salt), utf8ToBytes(info), length),
  aesBlocks: (key) => ({
    encrypt: (blocks) => ecb(key, { disablePadding: true }).encrypt(blocks),
    decrypt: (blocks) => ecb(key, { disablePadding: true }).decrypt(blocks),
  }),

  zeros: (length) => new Uint8Array(length),
  fromHex: hexToBytes,
  toHex: bytesToHex,
  fromBase64Url: (text) =>
    Uint8Array.from(atob(text.replaceAll('-', '+').replaceAll('_', '/')), (each) => each.charCodeAt(0)),
  toBase64Url: (bytes, start, end) =>
    btoa(String.fromCharCode(...bytes.subarray(start, end)))
      .replaceAll('+', '-')
      .replaceAll('/', '_')
      .replaceAll('=', ''),
};
