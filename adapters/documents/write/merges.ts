// `$merge` and `$out` write on the server, which gives a document with no _id an ObjectId, and no other key.

import type { AggregationCursor, Collection, Db, Document } from 'mongodb';
import type { CollectionKeys } from '../collection-keys.js';
import { clientOf } from '../patches/internals.js';
import type { Driver } from '../patches/table.js';
import { optionalCalls, PATCHES } from '../patches/table.js';
import { keepsFields } from '../read/filters.js';
import { keysOfCollection, keysOfNamespace } from '../registry.js';

export function guardMerges(driver: Driver): void {
  const hasAddStage = optionalCalls(driver).includes('AggregationCursor.addStage');
  const adders = hasAddStage ? (['out', 'addStage'] as const) : (['out'] as const);
  for (const owner of ['Collection', 'Db'] as const) {
    PATCHES.wrap<Collection | Db, unknown[], AggregationCursor>(
      driver[owner].prototype,
      `${owner}.aggregate`,
      (source, args, aggregate) => {
        const cursor = aggregate(...args);
        const check = () => refuseKeylessOutput(driver, source, cursor.pipeline);
        check();
        for (const name of adders) {
          PATCHES.wrap(cursor, `AggregationCursor.${name}`, (_, stage, add) => {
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
