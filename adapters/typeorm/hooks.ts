import { DataSource, InsertQueryBuilder, type InsertResult } from 'typeorm';
import { onceFor, wrapMethod } from '../kit/index.js';
import { hookAggregates } from './aggregates.js';
import { hookEarlyKeys } from './early-keys.js';
import { insertWithKeys } from './insert.js';
import type { InsertBuilder } from './internals.js';
import { hookNestedInserts } from './nested-inserts.js';
import { hookOperators } from './operators.js';
import { hookListeners } from './own-queries.js';
import { hookNotFound } from './public-errors.js';
import { hookPublicReads } from './public-reads.js';
import { keysBySource, tableOf } from './registry.js';
import { hookRelations } from './relation-keys.js';
import { setUp } from './set-up.js';
import { hookTextConditions } from './text-conditions.js';

/**
 * TypeORM has no hook between reading entities and using them, and its subscribers can be switched
 * off for a call. So these methods are wrapped, and pass straight through for entities without keys.
 */
export function hookTypeorm(): void {
  onceFor(DataSource, 'typeorm-hooks', () => {
    hookAggregates();
    hookRelations();
    hookOperators();
    hookListeners();
    hookNotFound();
    hookEarlyKeys();
    hookTextConditions();
    hookNestedInserts();

    wrapMethod<DataSource>(DataSource.prototype, 'buildMetadatas', async (dataSource, _, build) => {
      await build();
      setUp(dataSource);
    });

    wrapMethod<DataSource>(DataSource.prototype, 'destroy', async (dataSource, _, destroy) => {
      await keysBySource.get(dataSource)?.close();
      return destroy();
    });

    wrapMethod<InsertBuilder, [], Promise<InsertResult>>(
      InsertQueryBuilder.prototype,
      'execute',
      (builder, _, execute) => {
        const table = tableOf(builder);
        return table?.keys.length ? insertWithKeys(builder, table, execute) : execute();
      },
    );
    // Last, so that it sees the results as they leave.
    hookPublicReads();
  });
}
