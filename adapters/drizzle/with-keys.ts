// `withKeys` and `keysOf` for Drizzle.
import type { Table } from 'drizzle-orm';
import {
  checkKeyOptions,
  type EntityKeys,
  type EntityTypes,
  KeyflakeError,
  type KeyOptions,
} from '../kit/index.js';
import { KeyedDatabase } from './host.js';
import { hookDrizzle, keyedDatabases } from './patches/hooks.js';
import { databaseOf } from './patches/internals.js';

interface DrizzleTypes extends EntityTypes {
  entity: Table;
  row: RowOf<this['given']>;
  path: never;
  brand: this['given'] extends Table ? this['given']['_']['name'] : unknown;
  strangers: never;
}

type RowOf<Given> = Given extends Table ? Given['$inferSelect'] : never;

/** The keys of a database. An entity is a table. */
export interface DrizzleKeys extends EntityKeys<DrizzleTypes> {
  /** Gives the lease back. Closing the driver's client does this too. */
  close(): Promise<void>;
}

/**
 * Sets a database up for keys, and returns it.
 *
 * @example
 * const db = withKeys(drizzle(pool, { schema }), { publicIds: { secret } });
 */
export function withKeys<Db extends object>(given: Db, options?: KeyOptions): Db {
  const checked = checkKeyOptions(options, 'withKeys()');
  const { db: outer, dialect } = databaseOf(given);
  for (const db of [outer.$primary ?? outer, ...(outer.$replicas ?? [])]) {
    if (keyedDatabases.has(db.dialect))
      throw new KeyflakeError(
        'INVALID_OPTION',
        'This database is already set up for keys. Call withKeys() once.',
      );
    const keyed = new KeyedDatabase(db, dialect, checked);
    keyedDatabases.set(db.dialect, keyed);
    hookDrizzle(db, keyed);
  }
  return given;
}

/** The keys of a database that went through `withKeys`, or of one of its transactions. */
export function keysOf(db: object): DrizzleKeys {
  const { dialect, session } = databaseOf(db).db;
  const keyed = keyedDatabases.get(dialect);
  if (!keyed)
    throw new KeyflakeError(
      'NOT_SET_UP',
      'This database is not set up for keys. Wrap it: withKeys(drizzle(…)).',
    );
  const [handle, close] = [keyed.keys.handleOn(session), keyed.close];
  async function ready(): Promise<void> {
    if (keyed?.tables.size) return handle.ready();
    throw new KeyflakeError(
      'NOT_SET_UP',
      'ready() knows of no table. Give drizzle(…) your schema or, from 1.0, your relations.',
    );
  }
  return { ...handle, ready, close } as unknown as DrizzleKeys;
}
