// Puts on the patches that all data sources share. set-up.ts adds those of each driver.
import type { DataSource, InsertResult } from 'typeorm';
import { onceFor } from '../../kit/index.js';
import { hookAggregates } from '../read/aggregates.js';
import { hookOperators } from '../read/operators.js';
import { hookListeners } from '../read/own-queries.js';
import { hookNotFound } from '../read/public-errors.js';
import { hookPublicReads } from '../read/public-reads.js';
import { hookRelations } from '../read/relation-keys.js';
import { hookTextConditions } from '../read/text-conditions.js';
import { keysBySource, tableOf } from '../registry.js';
import { setUp } from '../set-up.js';
import { hookEarlyKeys } from '../write/early-keys.js';
import { insertWithKeys } from '../write/insert.js';
import { hookNestedInserts } from '../write/nested-inserts.js';
import type { InsertBuilder } from './internals.js';
import { CLASSES, PATCHES } from './table.js';

export function hookTypeorm(): void {
  onceFor(CLASSES.DataSource, 'typeorm-hooks', () => {
    PATCHES.check(CLASSES);
    hookDataSources();
    hookAggregates();
    hookRelations();
    hookOperators();
    hookListeners();
    hookNotFound();
    hookEarlyKeys();
    hookTextConditions();
    hookNestedInserts();
    hookInserts();
    // Last, so that it sees the results as they leave.
    hookPublicReads();
  });
}

function hookDataSources(): void {
  PATCHES.wrap<DataSource>(CLASSES.DataSource, 'DataSource.buildMetadatas', async (dataSource, _, build) => {
    await build();
    setUp(dataSource);
  });

  PATCHES.wrap<DataSource>(CLASSES.DataSource, 'DataSource.destroy', async (dataSource, _, destroy) => {
    await keysBySource.get(dataSource)?.close();
    return destroy();
  });
}

function hookInserts(): void {
  PATCHES.wrap<InsertBuilder, [], Promise<InsertResult>>(
    CLASSES.InsertQueryBuilder,
    'InsertQueryBuilder.execute',
    (builder, _, execute) => {
      const table = tableOf(builder);
      return table?.keys.length ? insertWithKeys(builder, table, execute) : execute();
    },
  );
}
