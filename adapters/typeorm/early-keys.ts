import type { ObjectLiteral } from 'typeorm';
import { wrapMethod } from '../kit/index.js';
import { assignKeys } from './assign-keys.js';
import { PROTOTYPES, type Subject, type SubjectExecutorParts } from './internals.js';
import { type KeyedTable, tables } from './set-up.js';

/** `save` calls its listeners before it builds an insert, so keys that they are to see are set here. */
export function hookEarlyKeys(): void {
  wrapMethod<SubjectExecutorParts>(PROTOTYPES.subjectExecutor, 'execute', (executor, _, execute) => {
    const groups = new Map<KeyedTable, Subject[]>();
    for (const subject of executor.insertSubjects) {
      const table = tables.get(subject.metadata);
      if (!subject.entity || !table?.keys.some(({ definition }) => definition.early)) continue;
      (groups.get(table) ?? groups.set(table, []).get(table))?.push(subject);
    }
    return groups.size === 0 ? execute() : setEarlyKeys(executor, groups).then(() => execute());
  });
}

async function setEarlyKeys(
  executor: SubjectExecutorParts,
  groups: Map<KeyedTable, Subject[]>,
): Promise<void> {
  for (const [table, subjects] of groups) {
    const rows = subjects.map(({ entity }) => entity as ObjectLiteral);
    const early = table.keys.filter(({ definition }) => definition.early);
    await assignKeys(table, early, rows, executor.queryRunner, () => {});
    for (const subject of subjects) subject.recompute();
  }
  executor.recompute();
}
