// Secure random bits.
import { platform } from './platform/node.js';

const POOL_WORDS = 4096;

let pool: Uint32Array<ArrayBuffer> | undefined;
let used = POOL_WORDS;

/** 32 secure random bits, drawn from a pool because a call into OpenSSL costs more than a whole id. */
export function randomWord(): number {
  if (used === POOL_WORDS) refill();
  return (pool as Uint32Array)[used++] as number;
}

function refill(): void {
  if (!pool) afterSnapshot();
  pool ??= new Uint32Array(POOL_WORDS);
  platform.fillRandom(pool);
  used = 0;
}

/** Adds random fields to a generator's state. Each process that starts from a snapshot draws them again. */
export function withRandom<State extends object, Drawn extends object>(
  state: State,
  draw: () => Drawn,
): State & Drawn {
  afterSnapshot(() => Object.assign(state, draw()));
  return Object.assign(state, draw());
}

/** The pool is emptied first, since every such process has a copy of it. */
function afterSnapshot(then?: () => void): void {
  if (!platform.isBuildingSnapshot()) return;
  platform.afterSnapshot(() => {
    used = POOL_WORDS;
    then?.();
  });
}
