import { createCipheriv, createDecipheriv } from 'node:crypto';

/** AES key wrap with padding (RFC 5649), for keys of one fixed length. */
export interface KeyWrap {
  /** Takes any number of keys end to end, and gives them wrapped, end to end. */
  wrap(plain: Buffer): Buffer;
  /** Likewise. `offsets` has the place of each in `plain`, or -1 unless it was made by `wrap` under the same key. */
  unwrap(wrapped: Buffer): { plain: Buffer; offsets: number[] };
}

const MAGIC = 0xa65959a6;
const IV = Buffer.from(MAGIC.toString(16), 'hex');
const BLOCK = 16;

export function wrappedLength(plainLength: number): number {
  return Math.ceil(plainLength / 8) * 8 + 8;
}

export function keyWrap(key: Buffer, length: number): KeyWrap {
  return length <= 8 ? singleBlockWrap(key, length) : generalWrap(key, length);
}

/** RFC 5649, 4.1: up to 8 bytes wrap as one ECB block, so one cipher object serves every call. */
function singleBlockWrap(key: Buffer, length: number): KeyWrap {
  const algorithm = `aes-${key.length * 8}-ecb`;
  const cipher = createCipheriv(algorithm, key, null).setAutoPadding(false);
  const decipher = createDecipheriv(algorithm, key, null).setAutoPadding(false);
  return {
    wrap(plain) {
      const blocks = Buffer.allocUnsafe((plain.length / length) * BLOCK).fill(0);
      for (let from = 0, to = 0; from < plain.length; from += length, to += BLOCK) {
        blocks.writeUInt32BE(MAGIC, to);
        blocks.writeUInt32BE(length, to + 4);
        for (let at = 0; at < length; at++) blocks[to + 8 + at] = plain[from + at] as number;
      }
      return cipher.update(blocks);
    },
    unwrap(wrapped) {
      // A partial block would stay inside the decipher and garble the next call.
      if (wrapped.length % BLOCK !== 0) return { plain: wrapped, offsets: [-1] };
      const plain = decipher.update(wrapped);
      const offsets: number[] = [];
      for (let start = 0; start < plain.length; start += BLOCK) {
        // No early exit, so that timing does not tell how much of a forgery was right.
        let difference = (plain.readUInt32BE(start) ^ MAGIC) | (plain.readUInt32BE(start + 4) ^ length);
        for (let at = 8 + length; at < BLOCK; at++) difference |= plain.readUInt8(start + at);
        offsets.push(difference === 0 ? start + 8 : -1);
      }
      return { plain, offsets };
    },
  };
}

function generalWrap(key: Buffer, length: number): KeyWrap {
  const algorithm = `id-aes${key.length * 8}-wrap-pad`;
  const parts = (all: Buffer, size: number) =>
    Array.from({ length: Math.ceil(all.length / size) }, (_, index) =>
      all.subarray(index * size, (index + 1) * size),
    );
  function unwrapOne(wrapped: Buffer): Buffer | undefined {
    // Made outside the try, so that a runtime without this cipher is not taken for a forgery.
    const decipher = createDecipheriv(algorithm, key, IV);
    try {
      const plain = decipher.update(wrapped);
      return plain.length === length ? plain : undefined;
    } catch {
      return undefined;
    }
  }
  return {
    wrap: (plain) =>
      Buffer.concat(parts(plain, length).map((each) => createCipheriv(algorithm, key, IV).update(each))),
    unwrap(wrapped) {
      const plains = parts(wrapped, wrappedLength(length)).map(unwrapOne);
      const plain = Buffer.concat(plains.map((each) => each ?? Buffer.alloc(length)));
      return { plain, offsets: plains.map((each, index) => (each ? index * length : -1)) };
    },
  };
}
