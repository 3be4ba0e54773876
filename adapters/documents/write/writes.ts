// Finds the documents that an insert, an upsert or a replacement may create, and gives them keys.
import type { Document } from 'mongodb';
import type { NewRow } from '../../kit/index.js';
import type { CollectionKeys } from '../collection-keys.js';
import { keylessIn, type Shape, shapeAt } from '../declare/shape.js';
import { type Casts, castFilter, pinnedValue } from '../read/filters.js';
import { scopeText } from '../read/stored-keys.js';

/** The parts of one write, as the bulk APIs spell them. */
export interface Write {
  document?: Document;
  filter?: Document;
  update?: Document | Document[];
  replacement?: Document;
  upsert?: boolean;
}

type Keyless = NewRow<Shape>[];

const SETTERS = ['$setOnInsert', '$set'];
const ADDERS = ['$push', '$addToSet'];

/** Gives keys to every document and subdocument that the writes may create, and then sends them. */
export async function writeWithKeys(
  keys: CollectionKeys,
  writes: Write[],
  send: () => unknown,
): Promise<unknown> {
  const keyless = keylessInWrites(keys, writes, keys.hasTextKeys ? await asStored(keys, writes) : keys);
  // An ODM makes some keys before it gets here, and those too must suit the stored ones.
  const needsCheck = !keys.isChecked && keys.rules.castsGiven && writes.some((write) => write.document);
  return keyless.length > 0 || needsCheck ? keys.insert(keyless, send) : send();
}

/** A write needs one letter case of each key: the given one if the collection has that, and otherwise the field's own. */
async function asStored(keys: CollectionKeys, writes: Write[]): Promise<Casts> {
  const stored = new Set<unknown>();
  for (const name of keys.shape.keys.keys()) {
    const given = writes.flatMap(({ document, replacement, update, filter, upsert }) => [
      (document ?? replacement)?.[name],
      ...SETTERS.map((setter) => (update as Document | undefined)?.[setter]?.[name]),
      upsert ? pinnedValue(filter, name) : undefined,
    ]);
    for (const each of await keys.storedLetterCases(name, given)) stored.add(each);
  }
  const cast = (name: string, value: unknown) => (stored.has(value) ? value : keys.cast(name, value));
  return { shape: keys.shape, cast, letterCases: (name, value) => [cast(name, value)] };
}

/** Casts the keys that the writes have, and finds those that they lack. */
export function keylessInWrites(keys: CollectionKeys, writes: Write[], casts: Casts = keys): Keyless {
  const keyless: Keyless = [];
  for (const write of writes) {
    if (write.document) {
      castFields(casts, write.document);
      keylessIn(keys.shape, write.document, keyless);
      continue;
    }
    write.filter &&= castFilter(write.upsert ? casts : keys, write.filter);
    if (write.replacement) prepareReplacement(keys, casts, write, keyless);
    else if (write.update) prepareUpdate(keys, casts, write, keyless);
  }
  return keyless;
}

function castFields(keys: Casts, document: Document): Document {
  for (const name of keys.shape.keys.keys()) {
    const value = document[name];
    const cast = value === undefined ? value : keys.cast(name, value);
    if (cast !== value) document[name] = cast;
  }
  return document;
}

/** A matched document must keep its keys, and a replacement cannot say "unless it has one". */
function prepareReplacement(keys: CollectionKeys, casts: Casts, write: Write, keyless: Keyless): void {
  const given = write.replacement as Document;
  const replacement = typeof given.toBSON === 'function' ? given : castFields(casts, { ...given });
  write.replacement = replacement;
  for (const name of keys.shape.keys.keys()) checkReplacementKeeps(keys, write, name);
  keylessIn({ ...keys.shape, keys: new Map() }, replacement, keyless);
  const get = (name: string) => scopeText(replacement[name] ?? pinnedValue(write.filter, name) ?? null);
  for (const [only, { spec }] of write.upsert ? keys.shape.keys : []) {
    if (spec.kind === 'ticket') keyless.push({ entity: keys.shape, only, get, set() {} });
  }
}

function checkReplacementKeeps(keys: CollectionKeys, write: Write, name: string): void {
  const given: unknown = write.replacement?.[name];
  if (name !== '_id' && given === undefined)
    throw keys.unsupported(
      `A replacement without ${name} would drop or change that key. Put ${name} in it, or use updateOne with $set`,
    );
  if (name === '_id' && given == null && write.upsert && !isPinned(keys, write, name))
    throw keys.unsupported(
      'A replacement upsert cannot be given an _id, because a matched document must keep its own. Put _id in the filter, or use updateOne with $set',
    );
}

function prepareUpdate(keys: CollectionKeys, casts: Casts, write: Write, keyless: Keyless): void {
  const operators = Array.isArray(write.update) ? {} : { ...write.update };
  for (const name of SETTERS) {
    const setsKey = [...keys.shape.keys.keys()].some((field) => operators[name]?.[field] != null);
    if (setsKey)
      write.update = Object.assign(operators, { [name]: castFields(casts, { ...operators[name] }) });
  }
  if (keys.shape.children.size + keys.shape.variants.length > 0)
    addSubdocuments(keys.shape, operators, keyless);
  if (!write.upsert) return;

  const given = (name: string) =>
    SETTERS.map((setter) => operators[setter]?.[name]).find((value) => value !== undefined);
  const variants = keys.shape.variants.filter(
    ({ field, value }) => (pinnedValue(write.filter, field) ?? given(field)) === value,
  );
  const get = (name: string) =>
    scopeText(given(name) === undefined ? pinnedValue(write.filter, name) : given(name));
  for (const entity of [keys.shape, ...variants.map(({ shape }) => shape)]) {
    for (const [only, { spec }] of entity.keys) {
      if (!isPinned(keys, write, only) || spec.kind === 'ticket')
        keyless.push({ entity, only, get, set: (name, key) => setOnInsert(write, name, key) });
    }
  }
}

function addSubdocuments(root: Shape, operators: Document, keyless: Keyless): void {
  for (const operator of [...SETTERS, ...ADDERS]) {
    for (const [path, value] of Object.entries<Document | undefined>(operators[operator] ?? {})) {
      const shape = shapeAt(root, path);
      if (shape && shape !== root) keylessIn(shape, value?.$each ?? value, keyless);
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

function setOnInsert(write: Write, name: string, key: unknown): void {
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
  if (stage.$project && !(name in stage.$project)) {
    const isInclusion = Object.entries(stage.$project).some(
      ([field, value]) => value || (field !== '_id' && value !== 0 && value !== false),
    );
    return isInclusion ? { $project: { ...stage.$project, [name]: 1 } } : stage;
  }
  const root = stage.$replaceWith ?? stage.$replaceRoot?.newRoot;
  return root === undefined ? stage : { $replaceWith: { $mergeObjects: [{ [name]: `$${name}` }, root] } };
}
