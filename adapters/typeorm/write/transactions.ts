// Follows a data source's transactions, for the lease and for gapless numbers.
import type { DataSource, QueryRunner } from 'typeorm';
import { onceFor } from '../../kit/index.js';
import { keysFor } from '../host.js';
import { transactionDepth } from '../patches/internals.js';
import { PATCHES } from '../patches/table.js';
import { openTransactions } from '../registry.js';

/** TypeORM skips a subscriber to this for every event on rows. */
class NoEntity {}

/** Gets keys ready before each transaction begins, and notes when it ends. */
export function watchTransactions(dataSource: DataSource): void {
  const schemaWork = onceFor(dataSource, 'typeorm-schema-work', () => countSchemaWork(dataSource));
  function end({ queryRunner: runner }: { queryRunner: QueryRunner }): void {
    if (transactionDepth(runner) <= 1) openTransactions.delete(runner);
  }
  dataSource.subscribers.push({
    listenTo: () => NoEntity,
    beforeTransactionStart({ queryRunner: runner }) {
      // Inside a transaction it is too late, and a failed read would abort it.
      if (transactionDepth(runner) > 0) return;
      openTransactions.set(runner, {});
      if (schemaWork.running > 0 || runner.getReplicationMode() === 'slave') return;
      return keysFor(dataSource).beforeTransaction(runner);
    },
    beforeTransactionCommit: end,
    beforeTransactionRollback: end,
  });
}

/** These two take no keys, and one drops the tables that a lease would be written to. */
function countSchemaWork(dataSource: DataSource) {
  const work = { running: 0 };
  for (const name of ['synchronize', 'dropDatabase'] as const) {
    PATCHES.wrap<DataSource, unknown[], Promise<void>>(
      dataSource,
      `DataSource.${name}`,
      async (_, args, original) => {
        if (name === 'dropDatabase') await keysFor(dataSource).close();
        work.running++;
        await original(...args).finally(() => work.running--);
      },
    );
  }
  return work;
}
