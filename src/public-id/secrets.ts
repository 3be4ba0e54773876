// From a user's secret to the cipher's key.
import { KeyflakeError } from '../errors.js';
import { platform } from '../platform/node.js';

/** At least 32 random bytes or characters, as from `openssl rand -base64 32`. */
export type Secret = string | Uint8Array;

const MIN_BYTES = 32;
const MAX_BYTES = 1024;
const MIN_DISTINCT_PAIRS = 18;
const PLACEHOLDER = /change.?me|password|secret|example|0123456789|1234567890|abcdefghij|qwertyui/i;

/** The AES-256 key of one entity and kind of key. Every input here is part of the stored format. */
export function deriveKey(secret: Secret, kind: string, entity: string): Uint8Array {
  return platform.hkdfSha256(strongBytes(secret), 'keyflake public id v1', `${kind}:${entity}`, 32);
}

// This may only ever get laxer: a secret that was accepted once has ids in the wild.
function strongBytes(secret: Secret): Uint8Array {
  const refuse = (reason: string) =>
    new KeyflakeError('WEAK_SECRET', `The secret ${reason}. Make one with: openssl rand -base64 32`);
  if (typeof secret !== 'string' && !ArrayBuffer.isView(secret)) throw refuse('is missing');
  // Text is trimmed, so that a secret read from a file with a final newline is the same secret.
  const bytes =
    typeof secret === 'string' ? new TextEncoder().encode(secret.trim()) : Uint8Array.from(secret);
  if (bytes.length < MIN_BYTES || bytes.length > MAX_BYTES) {
    throw refuse(`has ${bytes.length} bytes, and needs ${MIN_BYTES} to ${MAX_BYTES}`);
  }
  const pairs = new Set(Array.from(bytes.subarray(1), (byte, index) => `${bytes[index]} ${byte}`));
  if (pairs.size < MIN_DISTINCT_PAIRS) throw refuse('repeats itself');
  if (PLACEHOLDER.test(String.fromCharCode(...bytes))) throw refuse('looks typed rather than random');
  return bytes;
}
