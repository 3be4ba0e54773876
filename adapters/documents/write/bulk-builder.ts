// Keys for the driver's bulk builders, whose calls cannot wait.
import type { Document } from 'mongodb';
import type { CollectionKeys } from '../collection-keys.js';
import { PATCHES } from '../patches/table.js';
import { castFilter, pinnedValue } from '../read/filters.js';
import { keylessInWrites, type Write } from './writes.js';

/** Each method of a found document, and the part of a write that its argument is. */
const BODIES = [
  ['update', 'update'],
  ['updateOne', 'update'],
  ['replaceOne', 'replacement'],
] as const;

/** Covers `initializeOrderedBulkOp()` and its unordered twin. */
export function interceptBulkBuilder(keys: CollectionKeys, builder: object): object {
  let hasMadeKeys = false;
  function keyNow(write: Write): void {
    for (const row of keylessInWrites(keys, [write])) {
      hasMadeKeys = true;
      const kind = row.entity.keys.get(row.only as string)?.spec.kind;
      // A ticket is refused even if one is in hand, so that a program does not work only now and then.
      const needsTicket = kind === 'ticket' && row.get(row.only as string) == null;
      if (needsTicket || !keys.keys.tryFill([row]))
        throw keys.unsupported(`A bulk builder cannot wait for a ${kind} key. Use bulkWrite()`);
    }
  }

  PATCHES.wrap<object, [Document]>(builder, 'BulkOperation.insert', (_, [document], insert) => {
    keyNow({ document });
    return insert(document);
  });

  PATCHES.wrap<object, [Document], object>(builder, 'BulkOperation.find', (_, [filter], find) => {
    const operators = find(castFilter(keys, filter));
    let upsert = false;
    PATCHES.wrap(operators, 'FindOperators.upsert', (_self, _args, original) => {
      upsert = true;
      return original();
    });
    for (const [name, part] of BODIES) {
      PATCHES.wrap<object, [unknown]>(operators, `FindOperators.${name}`, (_self, [body], original) => {
        const write = { filter, upsert, [part]: body };
        if (
          upsert &&
          [...keys.shape.keys.keys()].some(
            (field) => keys.letterCases(field, pinnedValue(filter, field)).length > 1,
          )
        )
          throw keys.unsupported(
            'A bulk builder cannot look up a key in another letter case. Use bulkWrite()',
          );
        keyNow(write);
        return original(write[part]);
      });
    }
    return operators;
  });

  PATCHES.wrap(builder, 'BulkOperation.execute', async (_, args, execute) => {
    if (hasMadeKeys) await keys.checked();
    return execute(...args);
  });
  return builder;
}
