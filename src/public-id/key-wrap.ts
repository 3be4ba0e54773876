import { createCipheriv, createDecipheriv } from 'node:crypto';

/** AES key wrap with padding (RFC 5649), for keys of one fixed length. */
export interface KeyWrap {
  wrap(plain: Buffer): Buffer;
  /** Undefined unless `wrapped` was made by `wrap` under the same key. */
  unwrap(wrapped: Buffer): Buffer | undefined;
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
  const block = Buffer.alloc(BLOCK);
  block.writeUInt32BE(MAGIC, 0);
  block.writeUInt32BE(length, 4);
  return {
    wrap(plain) {
      block.set(plain, 8);
      return cipher.update(block);
    },
    unwrap(wrapped) {
      // A partial block would stay inside the decipher and garble the next call.
      if (wrapped.length !== BLOCK) return undefined;
      const plain = decipher.update(wrapped);
      // No early exit, so that timing does not tell how much of a forgery was right.
      let difference = (plain.readUInt32BE(0) ^ MAGIC) | (plain.readUInt32BE(4) ^ length);
      for (let at = 8 + length; at < BLOCK; at++) difference |= plain.readUInt8(at);
      return difference === 0 ? plain.subarray(8, 8 + length) : undefined;
    },
  };
}

function generalWrap(key: Buffer, length: number): KeyWrap {
  const algorithm = `id-aes${key.length * 8}-wrap-pad`;
  return {
    wrap: (plain) => createCipheriv(algorithm, key, IV).update(plain),
    unwrap(wrapped) {
      try {
        const plain = createDecipheriv(algorithm, key, IV).update(wrapped);
        return plain.length === length ? plain : undefined;
      } catch {
        return undefined;
      }
    },
  };
}
