import type { DataSource, EntitySubscriberInterface, QueryRunner } from 'typeorm';
import { Keyring, onceFor, wrapMethod } from '../kit/index.js';
import { accessTo, openTransactions } from './database.js';
import { transactionDepth } from './internals.js';
import type { KeyedSource } from './set-up.js';

/** TypeORM skips a subscriber to this for every event on rows. */
class NoEntity {}

/** Has the keyring get ready before each transaction begins. */
export function prepareTransactions({ dataSource, dialect, keyring }: KeyedSource): void {
  const schemaWork = onceFor(dataSource, 'typeorm-schema-work', () => countSchemaWork(dataSource));
  function end({ queryRunner: runner }: { queryRunner: QueryRunner }): void {
    if (transactionDepth(runner) <= 1) openTransactions.delete(runner);
  }
  const subscriber: EntitySubscriberInterface = {
    listenTo: () => NoEntity,
    beforeTransactionStart({ queryRunner: runner }) {
      // Inside a transaction it is too late, and a failed read would abort it.
      if (transactionDepth(runner) > 0) return;
      openTransactions.set(runner, {});
      // SQLite's store is a file of its own, which no transaction can hold up.
      if (schemaWork.running > 0 || dialect === 'sqlite' || runner.getReplicationMode() === 'slave') return;
      return keyring.beforeTransaction(accessTo(dataSource, runner));
    },
    beforeTransactionCommit: end,
    beforeTransactionRollback: end,
  };
  dataSource.subscribers.push(subscriber);
}

/** These two take no keys, and one drops the tables that a lease would be written to. */
function countSchemaWork(dataSource: DataSource) {
  const work = { running: 0 };
  for (const name of ['synchronize', 'dropDatabase']) {
    wrapMethod<DataSource, unknown[], Promise<void>>(dataSource, name, async (_, args, original) => {
      if (name === 'dropDatabase') await Keyring.closeAll(dataSource);
      work.running++;
      await original(...args).finally(() => work.running--);
    });
  }
  return work;
}
