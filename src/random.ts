import { randomFillSync } from 'node:crypto';

const pool = new Uint32Array(4096);
let used = pool.length;

/** 32 secure random bits, drawn from a pool because a call into OpenSSL costs more than a whole id. */
export function randomWord(): number {
  if (used === pool.length) {
    randomFillSync(pool);
    used = 0;
  }
  return pool[used++] as number;
}
