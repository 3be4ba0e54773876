import { KeyflakeError, reasonOf } from '../errors.js';
import { nodeRuntime, type Runtime } from '../runtime.js';

interface Closable {
  readonly name: string;
  close(): Promise<void>;
}

/** Gives a call to a database a deadline, and its failure a type. After either, the outcome is unknown. */
export function callStore<S extends Closable, T>(
  store: S,
  timeoutMs: number,
  action: (store: S) => Promise<T>,
  runtime: Runtime = nodeRuntime,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = () => {
      const message = `${store.name} did not answer within ${timeoutMs} ms. Check the database and the network, or raise timeoutMs.`;
      reject(new KeyflakeError('STORE_TIMEOUT', message));
      // A hung connection would hold up every later call too.
      store.close().catch(() => {});
    };
    const cancel = runtime.setTimer(timeoutMs, giveUp, true);
    (async () => action(store))()
      .finally(cancel)
      .then(resolve, (cause) =>
        reject(cause instanceof KeyflakeError ? cause : unavailable(store.name, cause)),
      );
  });
}

function unavailable(name: string, cause: unknown): KeyflakeError {
  return new KeyflakeError(
    'STORE_UNAVAILABLE',
    `${name} failed: ${reasonOf(cause)}. Check that the database is up and that the connection settings are right.`,
    { cause },
  );
}
