import type { Document } from 'mongodb';
import { KeyflakeError } from '../../src/errors.js';
import type { CollectionKeys } from './collection-keys.js';
import { castFilter, pinnedId } from './filters.js';

/** The parts of one write, as the bulk APIs spell them. */
export interface Write {
  document?: Document;
  filter?: Document;
  update?: Document | Document[];
  replacement?: Document;
  upsert?: boolean;
}

/** Gives an `_id` to each write that may create a document, with one call to the generator. */
export async function keyWrites(keys: CollectionKeys, writes: Write[]): Promise<void> {
  const keyless = writes.filter((write) => prepare(keys, write));
  if (keyless.length === 0) return;
  const ids = await keys.take(keyless.length);
  keyless.forEach((write, index) => {
    setId(write, ids[index]);
  });
}

/** The same for the bulk builders, which cannot wait. */
export function keyWriteNow(keys: CollectionKeys, write: Write): void {
  if (!prepare(keys, write)) return;
  const id = keys.takeNow();
  if (id === undefined)
    throw unsupported(keys, `A bulk builder cannot wait for a ${keys.spec.kind} key. Use bulkWrite()`);
  setId(write, id);
}

/** Casts the ids that the write has, and tells whether it needs one. */
function prepare(keys: CollectionKeys, write: Write): boolean {
  const { document, update, replacement } = write;
  if (document) {
    if (document._id === undefined || document._id === null) return true;
    const id = keys.cast(document._id);
    if (id !== document._id) document._id = id;
    return false;
  }
  write.filter &&= castFilter(keys, write.filter);
  if (replacement?._id != null) write.replacement = { ...replacement, _id: keys.cast(replacement._id) };
  if (!write.upsert || replacement?._id != null) return false;

  const pinned = pinnedId(write.filter);
  if (pinned === null)
    throw unsupported(
      keys,
      'An upsert whose filter has an undefined or null _id would store null. Leave _id out of the filter',
    );
  if (pinned !== undefined) return false;
  if (replacement) {
    throw unsupported(
      keys,
      'A replacement upsert cannot be given an _id, because a matched document must keep its own. Put _id in the filter, or use updateOne with $set',
    );
  }
  const operators = Array.isArray(update) ? undefined : update;
  const setter = ['$setOnInsert', '$set'].find((name) => operators?.[name]?._id != null);
  if (operators && setter)
    write.update = {
      ...operators,
      [setter]: { ...operators[setter], _id: keys.cast(operators[setter]._id) },
    };
  return update !== undefined && !setter;
}

function setId(write: Write, id: unknown): void {
  const { document, update } = write;
  if (document) document._id = id;
  else if (Array.isArray(update))
    write.update = [...update.map(keepingId), { $set: { _id: { $ifNull: ['$_id', id] } } }];
  else write.update = { ...update, $setOnInsert: { ...update?.$setOnInsert, _id: id } };
}

/** Without this, a stage that replaces the document would make a matched one look new. */
function keepingId(stage: Document): Document {
  const root = stage.$replaceWith ?? stage.$replaceRoot?.newRoot;
  return root === undefined ? stage : { $replaceWith: { $mergeObjects: [{ _id: '$_id' }, root] } };
}

function unsupported(keys: CollectionKeys, problem: string): KeyflakeError {
  return new KeyflakeError('UNSUPPORTED', `${keys.name}: ${problem}.`);
}
