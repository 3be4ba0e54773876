import type { Document } from 'mongodb';
import { wrapMethod } from '../kit/wrap-method.js';
import type { CollectionKeys } from './collection-keys.js';
import { castFilter } from './filters.js';
import { keyWriteNow } from './writes.js';

/** Covers `initializeOrderedBulkOp()` and its unordered twin. */
export function interceptBulkBuilder(keys: CollectionKeys, builder: object): object {
  wrapMethod<object, [Document]>(builder, 'insert', (_, [document], insert) => {
    keyWriteNow(keys, { document });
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
        keyWriteNow(keys, write);
        return original(write[part]);
      });
    }
    return operators;
  });
  return builder;
}
