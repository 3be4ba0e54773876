// An insert in a WITH is never executed by itself: the outer query only asks for its SQL.

import * as typeorm from 'typeorm';
import { keysFor } from '../host.js';
import { type InsertBuilder, runnerOf } from '../patches/internals.js';
import { CLASSES, PATCHES } from '../patches/table.js';
import { tableOf } from '../registry.js';
import { protectKeys } from './conflicts.js';
import { listKeyColumns } from './insert.js';
import { newRows } from './new-rows.js';
import { copyOf } from './row-values.js';

const SENDERS = [
  [CLASSES.QueryBuilder, 'QueryBuilder.execute'],
  [CLASSES.SelectQueryBuilder, 'SelectQueryBuilder.loadRawResults'],
  [CLASSES.SelectQueryBuilder, 'SelectQueryBuilder.stream'],
  [CLASSES.InsertQueryBuilder, 'InsertQueryBuilder.execute'],
  [CLASSES.UpdateQueryBuilder, 'UpdateQueryBuilder.execute'],
  [CLASSES.DeleteQueryBuilder, 'DeleteQueryBuilder.execute'],
] as const;

export function hookNestedInserts(): void {
  for (const [prototype, name] of SENDERS) {
    PATCHES.wrap<InsertBuilder, [typeorm.QueryRunner?]>(prototype, name, (outer, args, send) => {
      let run = () => send(...args);
      for (const { queryBuilder: inner } of outer.expressionMap.commonTableExpressions) {
        const rest = run;
        if (inner instanceof typeorm.InsertQueryBuilder)
          run = () => withKeys(inner as InsertBuilder, args[0] ?? runnerOf(outer), rest);
      }
      return run();
    });
  }
}

/** As with TypeORM's own keys, the user's objects get none here. */
async function withKeys(builder: InsertBuilder, runner: typeorm.QueryRunner | undefined, run: () => unknown) {
  const table = tableOf(builder);
  if (!table?.keys.length) return run();
  const { expressionMap: insert } = builder;
  const given = insert.valuesSet;
  const rows = [given ?? []].flat().map(copyOf);
  await listKeyColumns(builder, table);
  protectKeys(builder, table);
  const keyless = newRows(table, table.keys, rows, Boolean(insert.onUpdate || insert.onIgnore));
  return keysFor(table.dataSource).insert(keyless, runner, async () => {
    insert.valuesSet = given && rows;
    try {
      return await run();
    } finally {
      insert.valuesSet = given;
    }
  });
}
