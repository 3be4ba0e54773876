// Notices a store whose writes go back and forth between two servers.
import { KeyflakeError } from '../errors.js';
import { platform } from '../platform/node.js';

/** The servers that the store has lately moved between. Stored as JSON, so its shape is a format. */
export interface Moves {
  /** A short mark of each server that it left, the latest last. */
  left: string[];
  /** How many moves in a row led back to one of those. */
  returns: number;
}

/** Longer than any process goes without a look at the store. */
export const MOVES_KEPT_MS = 120_000;
const SERVERS_KEPT = 4;

/** `from` and `to` are two identities that differ in `part`. */
export function withMove(moves: Moves | undefined, part: string, from: string, to: string): Moves {
  const markOf = (identity: string) =>
    platform.toHex(platform.sha256(`${part}=${new URLSearchParams(identity).get(part)}`)).slice(0, 6);
  const { left = [], returns = 0 } = moves ?? {};
  return {
    left: [...left, markOf(from)].slice(-SERVERS_KEPT),
    returns: left.includes(markOf(to)) ? returns + 1 : 0,
  };
}

/** One return may be a failback. A second means that two servers take writes side by side. */
export function refuseTwoPrimaries(store: string, moves: Moves | undefined, sinceLossMs: number): void {
  if (!moves || moves.returns < 2 || sinceLossMs >= MOVES_KEPT_MS) return;
  throw new KeyflakeError(
    'TWO_PRIMARIES',
    `${store} is written on two servers that do not certify each other's writes, so tickets could repeat. Send keyflake's store to one of them. Tickets flow again ${MOVES_KEPT_MS / 1000} s after the last write to the other, or after "keyflake recover".`,
  );
}
