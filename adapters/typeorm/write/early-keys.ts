// Keys with `early`, which a `@BeforeInsert` listener can see.
import type { ObjectLiteral } from 'typeorm';
import { keysFor } from '../host.js';
import type { SubjectExecutorParts } from '../patches/internals.js';
import { CLASSES, PATCHES } from '../patches/table.js';
import { tables } from '../registry.js';
import { newRows } from './new-rows.js';

/** `save` calls its listeners before it builds an insert, so keys that they are to see are set here. */
export function hookEarlyKeys(): void {
  PATCHES.wrap<SubjectExecutorParts>(
    CLASSES.SubjectExecutor,
    'SubjectExecutor.execute',
    (executor, _, execute) => {
      const rows = executor.insertSubjects.flatMap(({ metadata, entity }) => {
        const table = entity && tables.get(metadata);
        const early = table?.keys.filter(({ spec }) => spec.early) ?? [];
        return table && early.length > 0 ? newRows(table, early, [entity as ObjectLiteral]) : [];
      });
      const table = rows[0] && tables.get(rows[0].entity);
      if (!table) return execute();
      return keysFor(table.dataSource).insert(rows, executor.queryRunner, () => {
        for (const subject of executor.insertSubjects) subject.recompute();
        executor.recompute();
        return execute();
      });
    },
  );
}
