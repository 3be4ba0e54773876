// `$merge` and `$out` write on the server, which gives a document with no _id an ObjectId, and no other key.
import type { AggregationCursor, Collection, Db, Document } from 'mongodb';
import { wrapMethod } from '../kit/index.js';
import type { CollectionKeys } from './collection-keys.js';
import { keepsFields } from './filters.js';
import { clientOf, type Driver } from './internals.js';
import { keysOfCollection, keysOfNamespace } from './registry.js';

export function guardMerges(driver: Driver): void {
  for (const { prototype } of [driver.Collection, driver.Db]) {
    wrapMethod<Collection | Db, unknown[], AggregationCursor>(
      prototype,
      'aggregate',
      (source, args, aggregate) => {
        const cursor = aggregate(...args);
        const check = () => refuseKeylessOutput(driver, source, cursor.pipeline);
        check();
        for (const name of ['out', 'addStage'].filter((each) => each in cursor)) {
          wrapMethod(cursor, name, (_, stage, add) => {
            add(...stage);
            check();
            return cursor;
          });
        }
        return cursor;
      },
    );
  }
}

function refuseKeylessOutput(driver: Driver, source: Collection | Db, pipeline: Document[]): void {
  const { $merge, $out } = pipeline.at(-1) ?? {};
  const output = $out ?? $merge?.into ?? $merge;
  if (!output || ['discard', 'fail'].includes($merge?.whenNotMatched)) return;
  const isCollection = source instanceof driver.Collection;
  const database = output.db ?? (isCollection ? source.dbName : source.databaseName);
  const target = keysOfNamespace(driver, clientOf(source), `${database}.${output.coll ?? output}`);
  // A factory also covers collections that have ids of their own, and keeps any that it is given.
  if (!target || (!target.rules.castsGiven && keepsIds(pipeline))) return;
  const own =
    isCollection && keepsFields(pipeline.slice(0, -1)) ? keysOfCollection(driver, source) : undefined;
  const lacking = keysNotCopied(own, target);
  if (lacking.length === 0) return;
  throw target.unsupported(
    `${$out ? '$out' : '$merge'} may insert documents, and cannot give them their ${lacking.join(', ')}. Read the results and write them with bulkWrite(), or use $merge with whenNotMatched: "discard"`,
  );
}

/** Whether a `$group` has made each document's _id, and no later stage can have dropped it. */
function keepsIds(pipeline: Document[]): boolean {
  const grouped = pipeline.findLastIndex((stage) => '$group' in stage);
  return grouped >= 0 && keepsFields(pipeline.slice(grouped + 1, -1));
}

function keysNotCopied(source: CollectionKeys | undefined, target: CollectionKeys): string[] {
  return [...target.shape.keys]
    .filter(
      ([name, key]) => !key.allowsMixedIds && source?.shape.keys.get(name)?.storedType !== key.storedType,
    )
    .map(([name]) => name);
}
