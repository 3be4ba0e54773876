import { GaplessTransaction } from './gapless-transaction.js';
import type { KeyField } from './key-field.js';
import type { Keyring } from './keyring.js';
import type { RowKeys } from './row-tickets.js';
import type { TableAccess } from './table-access.js';

/** A place in a write that needs a key. */
export interface PendingKey {
  keyring: Keyring;
  field: KeyField;
  /** The row's values of `field.scope`. */
  scope: unknown[];
}

/** Runs `write` with a key for each place, in their order. If it fails, gapless numbers are given back. */
export async function writeWithKeys<T>(
  places: PendingKey[],
  access: TableAccess,
  write: (keys: unknown[]) => PromiseLike<T> | T,
): Promise<T> {
  const gapless = places.find(({ field }) => field.isGapless);
  if (!gapless) return takeAndWrite(places, access, write);
  const transaction = new GaplessTransaction(access, gapless.field);
  return transaction.inTurn(async () => {
    const result = await takeAndWrite(places, access, write);
    // A statement that ran beside this write may have ended the transaction just before the rows were sent.
    await transaction.confirmOpen();
    return result;
  });
}

async function takeAndWrite<T>(
  places: PendingKey[],
  access: TableAccess,
  write: (keys: unknown[]) => PromiseLike<T> | T,
): Promise<T> {
  const keys = new Array<unknown>(places.length);
  const taken: RowKeys[] = [];
  try {
    for (const [{ keyring, field }, positions] of byField(places)) {
      const scopeOf = (at: number) => (places[at] as PendingKey).scope;
      const made = await keyring.takeForRows(field, positions, scopeOf, access);
      taken.push(made);
      spread(made.keys, positions, keys);
    }
    return await write(keys);
  } catch (error) {
    for (const each of taken) await each.giveBack();
    throw error;
  }
}

/** For a synchronous driver. Undefined if a key would need the database. */
export function keysInHand(places: PendingKey[], couldWait: boolean): unknown[] | undefined {
  const keys = new Array<unknown>(places.length);
  for (const [{ keyring, field }, positions] of byField(places)) {
    const made = keyring.takeInHand(field, positions.length, couldWait);
    if (!made) return undefined;
    spread(made, positions, keys);
  }
  return keys;
}

function byField(places: PendingKey[]) {
  const groups = new Map<KeyField, [PendingKey, number[]]>();
  places.forEach((place, at) => {
    const group = groups.get(place.field);
    if (group) group[1].push(at);
    else groups.set(place.field, [place, [at]]);
  });
  return groups.values();
}

function spread(made: unknown[], positions: number[], keys: unknown[]): void {
  positions.forEach((position, at) => {
    keys[position] = made[at];
  });
}
