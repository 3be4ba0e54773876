import type { Document } from 'mongodb';
import { wrapMethod } from '../kit/index.js';
import type { CollectionKeys } from './collection-keys.js';
import { castFilter } from './filters.js';
import { gapsIn, type Write } from './writes.js';

/** Covers `initializeOrderedBulkOp()` and its unordered twin. */
export function interceptBulkBuilder(keys: CollectionKeys, builder: object): object {
  let hasMadeKeys = false;
  function keyNow(write: Write): void {
    const gaps = gapsIn(keys, [write]);
    hasMadeKeys ||= gaps.size > 0;
    keys.fillNow(gaps);
  }

  wrapMethod<object, [Document]>(builder, 'insert', (_, [document], insert) => {
    keyNow({ document });
    return insert(document);
  });

  wrapMethod<object, [Document], object>(builder, 'find', (_, [filter], find) => {
    const operators = find(castFilter(keys, filter));
    let upsert = false;
    wrapMethod(operators, 'upsert', (_self, _args, original) => {
      upsert = true;
      return original();
    });
    for (const [name, part] of Object.entries({
      update: 'update',
      updateOne: 'update',
      replaceOne: 'replacement',
    })) {
      wrapMethod<object, [unknown]>(operators, name, (_self, [body], original) => {
        const write = { filter, upsert, [part]: body };
        keyNow(write);
        return original(write[part]);
      });
    }
    return operators;
  });

  wrapMethod(builder, 'execute', async (_, args, execute) => {
    if (hasMadeKeys) await keys.checkStoredTypes();
    return execute(...args);
  });
  return builder;
}
