// AES key wrap with padding (RFC 5649), for many ids in one call into the cipher.
import { platform } from '../platform/node.js';
import { unwrapPadded, wrapPadded } from './padded-wrap.js';

/** AES key wrap with padding (RFC 5649), for keys of one fixed length. */
export interface KeyWrap {
  /** Takes any number of keys end to end, and gives them wrapped, end to end. */
  wrap(plain: Uint8Array): Uint8Array;
  /** Likewise. `offsets` has the place of each in `plain`, or -1 unless it was made by `wrap` under the same key. */
  unwrap(wrapped: Uint8Array): { plain: Uint8Array; offsets: number[] };
}

const MAGIC = [0xa6, 0x59, 0x59, 0xa6];
const BLOCK = 16;

export const viewOf = (bytes: Uint8Array) => new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);

export function wrappedLength(plainLength: number): number {
  return Math.ceil(plainLength / 8) * 8 + 8;
}

export function keyWrap(key: Uint8Array, length: number): KeyWrap {
  return length <= 8 ? singleBlockWrap(key, length) : generalWrap(key, length);
}

/** RFC 5649, 4.1: up to 8 bytes wrap as one ECB block, so one call serves a whole list. */
function singleBlockWrap(key: Uint8Array, length: number): KeyWrap {
  const { encrypt, decrypt } = platform.aesBlocks(key);
  const head = Uint8Array.of(...MAGIC, 0, 0, 0, length);
  return {
    wrap(plain) {
      const blocks = platform.zeros((plain.length / length) * BLOCK);
      for (let from = 0, to = 0; from < plain.length; from += length, to += BLOCK) {
        for (let at = 0; at < 8; at++) blocks[to + at] = head[at] as number;
        for (let at = 0; at < length; at++) blocks[to + 8 + at] = plain[from + at] as number;
      }
      return encrypt(blocks);
    },
    unwrap(wrapped) {
      // A partial block would stay inside the decipher and garble the next call.
      if (wrapped.length % BLOCK !== 0) return { plain: wrapped, offsets: [-1] };
      const plain = decrypt(wrapped);
      const offsets: number[] = [];
      for (let start = 0; start < plain.length; start += BLOCK) {
        // No early exit, so that timing does not tell how much of a forgery was right.
        let difference = 0;
        for (let at = 0; at < 8; at++) difference |= (plain[start + at] as number) ^ (head[at] as number);
        for (let at = 8 + length; at < BLOCK; at++) difference |= plain[start + at] as number;
        offsets.push(difference === 0 ? start + 8 : -1);
      }
      return { plain, offsets };
    },
  };
}

function generalWrap(key: Uint8Array, length: number): KeyWrap {
  const size = wrappedLength(length);
  return {
    wrap(plain) {
      const wrapped = platform.zeros((plain.length / length) * size);
      for (let from = 0, to = 0; from < plain.length; from += length, to += size)
        wrapped.set(wrapPadded(key, plain.subarray(from, from + length)), to);
      return wrapped;
    },
    unwrap(wrapped) {
      const plain = platform.zeros(Math.ceil(wrapped.length / size) * length);
      const offsets: number[] = [];
      for (let from = 0, to = 0; from < wrapped.length; from += size, to += length) {
        const one = unwrapPadded(key, wrapped.subarray(from, from + size));
        if (one?.length === length) plain.set(one, to);
        offsets.push(one?.length === length ? to : -1);
      }
      return { plain, offsets };
    },
  };
}
