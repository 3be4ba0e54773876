// All that the core takes from Node, Bun and Deno. The build for browsers and workerd has web.ts in its place.
import { createCipheriv, createDecipheriv, createHash, hkdfSync, randomFillSync } from 'node:crypto';
import { channel } from 'node:diagnostics_channel';
import { hostname } from 'node:os';
import type { Platform } from './platform.js';

let neverNotified: Int32Array | undefined;

const asBuffer = (bytes: Uint8Array) =>
  bytes instanceof Buffer ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);

/** Loaded late, since it is slow to load. Bun's functions for snapshots only throw, and workerd may lack the module. */
const snapshots = () =>
  process.versions.bun ? undefined : process.getBuiltinModule('node:v8')?.startupSnapshot;

export const platform: Platform = {
  hostName: () => hostname(),
  processId: () => process.pid,
  // Fake timers freeze hrtime and performance.now but not uptime, so a wait under them still ends.
  elapsed: () => process.uptime() * 1000,
  block(ms) {
    // A sleep overshoots, so the last two milliseconds are spun.
    if (ms <= 2) return;
    neverNotified ??= new Int32Array(new SharedArrayBuffer(4));
    Atomics.wait(neverNotified, 0, 0, ms - 2);
  },
  // The timers of workerd are numbers.
  unref: (timer) => void timer.unref?.(),
  publish: (event) => channel('keyflake').publish(event),
  warn: (message) => process.emitWarning(message, 'KeyflakeWarning'),
  isBuildingSnapshot: () => Boolean(snapshots()?.isBuildingSnapshot?.()),
  afterSnapshot: (callback) => snapshots()?.addDeserializeCallback(callback),

  fillRandom: (words) => void randomFillSync(words),
  sha256: (text) => createHash('sha256').update(text).digest(),
  hkdfSha256: (secret, salt, info, length) => new Uint8Array(hkdfSync('sha256', secret, salt, info, length)),
  aesBlocks(key) {
    const algorithm = `aes-${key.length * 8}-ecb`;
    const cipher = createCipheriv(algorithm, key, null).setAutoPadding(false);
    const decipher = createDecipheriv(algorithm, key, null).setAutoPadding(false);
    return { encrypt: (blocks) => cipher.update(blocks), decrypt: (blocks) => decipher.update(blocks) };
  },

  zeros: (length) => Buffer.allocUnsafe(length).fill(0),
  fromHex: (text) => Buffer.from(text, 'hex'),
  toHex: (bytes) => asBuffer(bytes).toString('hex'),
  fromBase64Url: (text) => Buffer.from(text, 'base64url'),
  toBase64Url: (bytes, start, end) => asBuffer(bytes).toString('base64url', start, end),
};
