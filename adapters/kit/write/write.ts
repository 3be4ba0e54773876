// The one write path: take the keys, send the write, and tell the counters how it went.
import type { TableAccess } from '../../catalog/table-access.js';
import type { Key } from '../declare/key-types.js';
import { GaplessTransaction } from '../sources/gapless/transaction.js';
import type { KeyRequest } from '../sources/source.js';
import type { Batch } from './batches.js';

/** Gives the user's tables, on the connection of the write. Most writes never ask. */
type Access = () => TableAccess;

/** If the write fails, its gapless numbers are given back. */
export function fillAndWrite<T>(
  batches: Batch[],
  access: Access,
  send: () => PromiseLike<T> | T,
): Promise<T> {
  // Only a ticket's counter needs to hear how the write went.
  if (fillFromHand(batches) && !batches.some(isOfTickets)) return Promise.resolve(send());
  const gapless = batches.find(({ field }) => field.isGapless);
  if (!gapless) return fillAndSend(batches, access, send);
  const transaction = new GaplessTransaction(access(), gapless.field);
  return transaction.inTurn(async () => {
    try {
      return await fillAndSend(batches, access, send, transaction);
    } catch (error) {
      await transaction.giveBack();
      throw error;
    }
  });
}

async function fillAndSend<T>(
  batches: Batch[],
  access: Access,
  send: () => PromiseLike<T> | T,
  transaction?: GaplessTransaction,
): Promise<T> {
  for (const batch of batches) {
    // Taking no gapless number still moves its counter past the stored ones.
    if (batch.keyless.length === 0 && !batch.field.isGapless) continue;
    setKeys(batch, await batch.field.take(requestOf(batch, access, transaction)));
  }
  let result: T;
  try {
    result = await send();
  } catch (error) {
    doubtKeys(batches);
    throw error;
  }
  // A statement that ran beside this write may have ended the transaction just before the rows were sent.
  if (transaction) await transaction.confirmOpen();
  for (const { field, given, scope } of batches) {
    if (given.length > 0) await field.moveAfter(given, scope, access());
  }
  return result;
}

/** The same steps for a synchronous driver. Undefined, with nothing written, if a key would need the database. */
export function fillAndWriteNow<T>(
  batches: Batch[],
  access: Access,
  send: () => T,
): { result: T } | undefined {
  fillFromHand(batches);
  for (const batch of batches) {
    if (batch.keyless.length === 0) continue;
    const keys = batch.field.takeNow(requestOf(batch, access));
    if (!keys) return undefined;
    setKeys(batch, keys);
  }
  let result: T;
  try {
    result = send();
  } catch (error) {
    doubtKeys(batches);
    throw error;
  }
  for (const { field, given, scope } of batches) {
    if (given.length > 0) void field.moveAfter(given, scope, access());
  }
  return { result };
}

/**
 * The one fast case. The usual insert has one row, and awaiting keys that are in hand would cost it an eighth of its
 * rate on SQLite. True if that leaves nothing to take.
 */
function fillFromHand(batches: Batch[]): boolean {
  for (const batch of batches) {
    const { field, keyless, given, mayBeSkipped } = batch;
    const keys = keyless.length === 1 && given.length === 0 && !mayBeSkipped && field.tryTakeOne();
    if (!keys) return false;
    setKeys(batch, keys);
  }
  return true;
}

const isOfTickets = ({ field }: Batch) => field.spec.kind === 'ticket';

function requestOf(
  { keyless, scope, given, mayBeSkipped }: Batch,
  access: Access,
  transaction?: GaplessTransaction,
): KeyRequest {
  return { count: keyless.length, scope, given, mayBeSkipped, access: access(), transaction };
}

function setKeys(batch: Batch, keys: Key[]): void {
  const { field, keyless } = batch;
  batch.keyless = [];
  for (let at = 0; at < keyless.length; at++) {
    const row = keyless[at] as Batch['keyless'][number];
    const key = keys[at] as Key;
    row.set(field.facts.property, row.takesBigInt ? key : field.format(key));
  }
}

/** Libraries wrap a duplicate key in errors of their own, so after any failure the next ticket is checked. */
function doubtKeys(batches: Batch[]): void {
  for (const { field } of batches) field.source.doubt?.();
}
