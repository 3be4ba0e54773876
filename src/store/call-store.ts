// The one way in which the core calls a store.
import { KeyflakeError, reasonOf } from '../errors.js';
import { platform } from '../platform/node.js';
import { type Runtime, realRuntime } from '../runtime.js';
import type { KeyStore, StoreCall } from './key-store.js';

/** A store, and the terms on which one generator calls it. */
export interface StoreLink<Store = KeyStore> {
  store: Store;
  timeoutMs: number;
  runtime?: Runtime;
}

/** Gives a call to a database a deadline, and its failure a type. After either, the outcome is unknown. */
export function callStore<T>(
  { store, timeoutMs, runtime = realRuntime }: StoreLink<Pick<KeyStore, 'name' | 'close'>>,
  action: (call: StoreCall) => Promise<T>,
  identity?: string,
): Promise<T> {
  if (platform.isBuildingSnapshot()) return Promise.reject(inSnapshot());
  let deadline: AbortController | undefined;
  const call = {
    identity,
    get signal() {
      deadline ??= new AbortController();
      return deadline.signal;
    },
  };
  return new Promise((resolve, reject) => {
    const giveUp = () => {
      const error = timedOut(store.name, timeoutMs);
      reject(error);
      // A hung connection would hold up every later call too.
      if (deadline) deadline.abort(error);
      else store.close().catch(() => {});
    };
    const cancel = runtime.setTimer(timeoutMs, giveUp, true);
    (async () => action(call))()
      .finally(cancel)
      .then(resolve, (cause) =>
        reject(cause instanceof KeyflakeError ? cause : unavailable(store.name, cause)),
      );
  });
}

function inSnapshot(): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    'A lease or a block of tickets in a startup snapshot would be shared by every process that starts from it. Take keys only after the snapshot is restored.',
  );
}

function timedOut(name: string, timeoutMs: number): KeyflakeError {
  return new KeyflakeError(
    'STORE_TIMEOUT',
    `${name} did not answer within ${timeoutMs} ms. Check the database, the network, and locks on keyflake's tables, or raise timeoutMs. Behind a pooler such as PgBouncer, transactions that wait for a key may hold all its connections: give keyflake a store that connects directly, or as a user with a pool of its own.`,
  );
}

function unavailable(name: string, cause: unknown): KeyflakeError {
  return new KeyflakeError(
    'STORE_UNAVAILABLE',
    `${name} failed: ${reasonOf(cause)}. Check that the database is up and that the connection settings are right.`,
    { cause },
  );
}

export function refusedWrites(store: KeyStore, attempts: number): KeyflakeError {
  return new KeyflakeError(
    'STORE_UNAVAILABLE',
    `${store.name} took none of ${attempts} writes in a row. Check that its reads and writes go to the same primary.`,
  );
}
