import type { ObjectLiteral } from 'typeorm';
import { wrapMethod } from '../kit/index.js';
import { keysFor } from './host.js';
import { PROTOTYPES, type SubjectExecutorParts } from './internals.js';
import { newRows } from './new-rows.js';
import { tables } from './registry.js';

/** `save` calls its listeners before it builds an insert, so keys that they are to see are set here. */
export function hookEarlyKeys(): void {
  wrapMethod<SubjectExecutorParts>(PROTOTYPES.subjectExecutor, 'execute', (executor, _, execute) => {
    const rows = executor.insertSubjects.flatMap(({ metadata, entity }) => {
      const table = entity && tables.get(metadata);
      const early = table?.keys.filter(({ definition }) => definition.early) ?? [];
      return table && early.length > 0 ? newRows(table, early, [entity as ObjectLiteral]) : [];
    });
    const table = rows[0] && tables.get(rows[0].entity);
    if (!table) return execute();
    return keysFor(table.dataSource).insert(rows, executor.queryRunner, () => {
      for (const subject of executor.insertSubjects) subject.recompute();
      executor.recompute();
      return execute();
    });
  });
}
