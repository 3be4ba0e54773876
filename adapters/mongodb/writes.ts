import type { Document } from 'mongodb';
import type { CollectionKeys } from './collection-keys.js';
import { castFilter, pinnedValue } from './filters.js';
import type { MongoField } from './mongo-field.js';
import { Gaps, type Shape, shapeAt } from './shape.js';

/** The parts of one write, as the bulk APIs spell them. */
export interface Write {
  document?: Document;
  filter?: Document;
  update?: Document | Document[];
  replacement?: Document;
  upsert?: boolean;
}

const SETTERS = ['$setOnInsert', '$set'];
const ADDERS = ['$push', '$addToSet'];

/** Gives keys to every document and subdocument that the writes may create. */
export async function keyWrites(keys: CollectionKeys, writes: Write[]): Promise<void> {
  const gaps = gapsIn(keys, writes);
  // An ODM makes some keys before it gets here, and those too must suit the stored ones.
  const needsCheck = !keys.isChecked && keys.rules.castsGiven && writes.some((write) => write.document);
  if (gaps.size > 0 || needsCheck) await keys.fill(gaps);
}

/** Casts the keys that the writes have, and finds those that they lack. */
export function gapsIn(keys: CollectionKeys, writes: Write[]): Gaps {
  const gaps = new Gaps();
  for (const write of writes) {
    if (write.document) {
      castFields(keys, write.document);
      gaps.addMissing(keys.shape, write.document);
      continue;
    }
    write.filter &&= castFilter(keys, write.filter);
    if (write.replacement) prepareReplacement(keys, write, gaps);
    else if (write.update) prepareUpdate(keys, write, gaps);
  }
  return gaps;
}

function castFields(keys: CollectionKeys, document: Document): Document {
  for (const name of keys.shape.keys.keys()) {
    const value = document[name];
    const cast = value === undefined ? value : keys.cast(name, value);
    if (cast !== value) document[name] = cast;
  }
  return document;
}

/** A matched document must keep its keys, and a replacement cannot say "unless it has one". */
function prepareReplacement(keys: CollectionKeys, write: Write, gaps: Gaps): void {
  const given = write.replacement as Document;
  const replacement = typeof given.toBSON === 'function' ? given : castFields(keys, { ...given });
  write.replacement = replacement;
  for (const name of keys.shape.keys.keys()) {
    if (name === '_id' ? replacement._id != null : replacement[name] !== undefined) continue;
    if (name !== '_id')
      throw keys.unsupported(
        `A replacement without ${name} would drop or change that key. Put ${name} in it, or use updateOne with $set`,
      );
    if (write.upsert && !isPinned(keys, write, name)) {
      throw keys.unsupported(
        'A replacement upsert cannot be given an _id, because a matched document must keep its own. Put _id in the filter, or use updateOne with $set',
      );
    }
  }
  gaps.addMissing({ ...keys.shape, keys: new Map() }, replacement);
}

function prepareUpdate(keys: CollectionKeys, write: Write, gaps: Gaps): void {
  const operators = Array.isArray(write.update) ? {} : { ...write.update };
  for (const name of SETTERS) {
    const setsKey = [...keys.shape.keys.keys()].some((field) => operators[name]?.[field] != null);
    if (setsKey)
      write.update = Object.assign(operators, { [name]: castFields(keys, { ...operators[name] }) });
  }
  if (keys.shape.children.size + keys.shape.variants.length > 0) addSubdocuments(keys.shape, operators, gaps);
  if (!write.upsert) return;

  const given = (name: string) =>
    SETTERS.map((setter) => operators[setter]?.[name]).find((value) => value !== undefined);
  const variants = keys.shape.variants.filter(
    ({ field, value }) => (pinnedValue(write.filter, field) ?? given(field)) === value,
  );
  for (const [name, field] of [keys.shape, ...variants.map(({ shape }) => shape)].flatMap((shape) => [
    ...shape.keys,
  ])) {
    const isGiven = name === '_id' ? given(name) != null : given(name) !== undefined;
    if (!isPinned(keys, write, name) && !isGiven)
      gaps.add(field, {
        fill: (key) => setOnInsert(write, field, key),
        sibling: (other) => given(other) ?? pinnedValue(write.filter, other),
      });
  }
}

function addSubdocuments(root: Shape, operators: Document, gaps: Gaps): void {
  for (const operator of [...SETTERS, ...ADDERS]) {
    for (const [path, value] of Object.entries<Document | undefined>(operators[operator] ?? {})) {
      const shape = shapeAt(root, path);
      if (shape && shape !== root) gaps.addMissing(shape, value?.$each ?? value);
    }
  }
}

function isPinned(keys: CollectionKeys, { filter }: Write, name: string): boolean {
  const pinned = pinnedValue(filter, name);
  if (pinned !== null || name !== '_id') return pinned !== undefined;
  throw keys.unsupported(
    'An upsert whose filter has an undefined or null _id would store null. Leave _id out of the filter',
  );
}

function setOnInsert(write: Write, { facts: { property: name } }: MongoField, key: unknown): void {
  const { update } = write;
  if (Array.isArray(update))
    write.update = [
      ...update.map((stage) => keeping(name, stage)),
      { $set: { [name]: { $ifNull: [`$${name}`, { $literal: key }] } } },
    ];
  else write.update = { ...update, $setOnInsert: { ...update?.$setOnInsert, [name]: key } };
}

/** Without this, a stage that replaces the document would make a matched one look new. */
function keeping(name: string, stage: Document): Document {
  const root = stage.$replaceWith ?? stage.$replaceRoot?.newRoot;
  return root === undefined ? stage : { $replaceWith: { $mergeObjects: [{ [name]: `$${name}` }, root] } };
}
