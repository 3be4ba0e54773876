// `TableAccess` for MongoDB, where a collection's indexes are all of its catalog.
import type { Collection, IndexDescriptionInfo } from 'mongodb';
import type { ColumnAddress, ColumnFacts, TableAccess } from '../../kit/index.js';
import { clientOf } from '../patches/internals.js';
import type { Driver } from '../patches/table.js';
import { firstValue, readStored, scopeFilter } from './stored-keys.js';

const UNAUTHORIZED = 13;
const NAMESPACE_NOT_FOUND = 26;
const IS_A_VIEW = 166;
const TEXTS_SAMPLED = 20;
const ON_PRIMARY = { readPreference: 'primary' } as const;

interface Client {
  driver: Driver;
  whenIndexed?(): Promise<unknown>;
}

export function collectionAccess(
  { driver, whenIndexed }: Client,
  open: () => Promise<Collection | undefined>,
): TableAccess {
  /** The key may be that of another collection of the database, with the same counter. */
  async function collectionOf({ table }: ColumnAddress): Promise<Collection> {
    const own = (await open()) as Collection;
    return table === own.collectionName ? own : clientOf(own).db(own.dbName).collection(table);
  }

  return {
    async readColumn(address) {
      if (!(await open())) return undefined;
      const collection = await collectionOf(address);
      const facts = await readField(collection, address);
      if (!facts.lacksUniqueIndex || !whenIndexed) return facts;
      await whenIndexed();
      return readField(collection, address);
    },

    readStored: async (address, scope) => readStored(driver, await collectionOf(address), address, scope),

    async readLastTexts(address) {
      const { column } = address;
      const options = {
        ...ON_PRIMARY,
        projection: { [column]: 1 },
        sort: { [column]: -1 },
        limit: TEXTS_SAMPLED,
      } as const;
      // A colon is the character after "9".
      const found = (await collectionOf(address)).find({ [column]: { $gte: '0', $lt: ':' } }, options);
      return (await found.toArray()).map((document) => document[column]);
    },

    // A write that meets a stored key fails loudly here, so where this would be a scan the floor is left to do.
    async findStored(address, scope, spans) {
      const { column } = address;
      if (column.includes('.') || address.isText) return undefined;
      const $or = spans.map(({ first, last }) => ({ [column]: { $gte: first, $lte: last } }));
      const key = await firstValue(
        await collectionOf(address),
        column,
        { ...scopeFilter(driver, address, scope), $or },
        -1,
      );
      return key === undefined ? undefined : BigInt(`${key}`);
    },
  };
}

async function readField(
  collection: Collection,
  { column, scope = [], isText = false }: ColumnAddress,
): Promise<ColumnFacts> {
  const usual = {
    type: isText ? 'string' : 'long',
    isText,
    visibleRows: 'all',
    lacksUniqueIndex: false,
  } as const;
  // No index can keep the subdocuments of one document apart.
  if (column === '_id' || column.includes('.')) return { ...usual, isIndexed: column === '_id' };
  let indexes: IndexDescriptionInfo[];
  try {
    indexes = await collection.listIndexes(ON_PRIMARY).toArray();
  } catch (error) {
    const { code } = error as { code?: number };
    if (code === NAMESPACE_NOT_FOUND)
      return { ...usual, isIndexed: false, lacksUniqueIndex: true, isMissing: true };
    if (code === UNAUTHORIZED || code === IS_A_VIEW) return { ...usual, isIndexed: false };
    throw error;
  }
  const guards = ({ unique, key }: IndexDescriptionInfo) =>
    unique && column in key && Object.keys(key).every((name) => name === column || scope.includes(name));
  return {
    ...usual,
    isIndexed: indexes.some(({ key }) => Object.keys(key)[0] === column),
    lacksUniqueIndex: !indexes.some(guards) && !(await isSharded(collection)),
  };
}

/** A unique index of a sharded collection must begin with its shard key. */
async function isSharded(collection: Collection): Promise<boolean> {
  const stats = collection.aggregate([{ $collStats: { count: {} } }], ON_PRIMARY);
  return (await stats.toArray().catch(() => [])).length > 1;
}
