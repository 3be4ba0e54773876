import type { Table } from 'drizzle-orm';
import {
  checkKeyOptions,
  type IdSchema,
  KeyflakeError,
  type KeyOf,
  type KeyOptions,
  type KeysHandle,
  type NextOptions,
  type NextResult,
  type Places,
  type Private,
  type Public,
} from '../kit/index.js';
import { closeWith, hookAwaitedInserts, hookReplicas, hookSessions, keyedDatabases } from './hooks.js';
import { databaseOf } from './internals.js';
import { KeyedDatabase } from './keyed-database.js';

export interface DrizzleKeys extends KeysHandle {
  /** The key before the insert, in the column's own type. */
  next<
    Of extends Table,
    const Options extends NextOptions<keyof Of['$inferSelect'], Of['$inferSelect']> = object,
  >(table: Of, options?: Options): Promise<NextResult<Of['$inferSelect'], Options>>;
  /** A copy of a row, a list or a key, with each key and foreign key as a public id. */
  toPublic<Value, Of extends Table = Table>(
    table: Of,
    value: Value,
    places?: Places<Table>,
  ): Public<Value, Of['_']['name']>;
  /** The way back, for an id, a body or a filter. Throws INVALID_PUBLIC_ID. */
  fromPublic<Of extends Table, Input, Result = Private<Input, Of['$inferSelect']>>(
    table: Of,
    input: Input,
    places?: Places<Table>,
  ): Result;
  fromPublic<Result = unknown>(table: Table, input: unknown, places?: Places<Table>): Result;
  /** A Standard Schema that takes an id as the outside has it, and gives it as the property holds it. */
  idSchema<Of extends Table>(table: Of): IdSchema<KeyOf<Of['$inferSelect']>>;
  /** Gives the lease back. Closing the driver's client does this too. */
  close(): Promise<void>;
}

/** Sets a database up for keys, and returns it: `withKeys(drizzle(pool, { schema }))`. */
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
    hookSessions(db.session, dialect);
    hookReplicas(db.dialect, keyed);
    if (db.resultKind === 'sync') hookAwaitedInserts();
    closeWith(db.$client ?? db, keyed.close);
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
  return { ...handle, ready, close } as DrizzleKeys;
}
