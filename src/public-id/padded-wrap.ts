// Bun's OpenSSL has no AES key wrap, so every runtime uses this one.
import { aeskwp } from '@noble/ciphers/aes.js';

export function wrapPadded(key: Uint8Array, plain: Uint8Array): Uint8Array {
  return aeskwp(key).encrypt(plain);
}

/** Undefined unless it was made by `wrapPadded` under the same key. */
export function unwrapPadded(key: Uint8Array, wrapped: Uint8Array): Uint8Array | undefined {
  try {
    return aeskwp(key).decrypt(wrapped);
  } catch {
    return undefined;
  }
}
