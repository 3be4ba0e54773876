import type { DataSource, EntitySubscriberInterface } from 'typeorm';
import type { Keyring } from '../kit/keyring.js';
import { wrapMethod } from '../kit/wrap-method.js';
import { dialectOf } from './database.js';
import type { KeyedColumn } from './insert.js';
import { readStoredKeys } from './stored-rows.js';

/** How many calls that rebuild the schema are running on each data source. */
const schemaWork = new WeakMap<DataSource, number>();

/** Has the keyring get ready before each transaction begins. */
export function prepareTransactions(dataSource: DataSource, keyring: Keyring, keys: KeyedColumn[]): void {
  const dialect = dialectOf(dataSource);
  const subscriber: EntitySubscriberInterface = {
    // No entity is of this class, so TypeORM skips the subscriber for events on rows.
    listenTo: () => class NoEntity {},
    beforeTransactionStart({ queryRunner }) {
      // Inside a transaction it is too late, and a failed read would abort it.
      if ((queryRunner as { transactionDepth?: number }).transactionDepth) return undefined;
      if (schemaWork.get(dataSource) || queryRunner.getReplicationMode() === 'slave') return undefined;
      return keyring.beforeTransaction(keys, (key) => readStoredKeys(queryRunner, dialect, key));
    },
  };
  dataSource.subscribers.push(subscriber);
  if (schemaWork.has(dataSource)) return;

  // These two take no keys, and one drops the tables that a lease would be written to.
  schemaWork.set(dataSource, 0);
  const count = (change: number) => schemaWork.set(dataSource, (schemaWork.get(dataSource) ?? 0) + change);
  for (const name of ['synchronize', 'dropDatabase']) {
    wrapMethod<DataSource, unknown[], Promise<void>>(dataSource, name, async (_, args, original) => {
      if (name === 'dropDatabase') await keyring.close();
      count(1);
      await original(...args).finally(() => count(-1));
    });
  }
}
