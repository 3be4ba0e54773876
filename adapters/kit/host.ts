// The contract between an adapter and the kit: what the adapter describes, and what it gets back.
import type { TableAccess } from '../catalog/table-access.js';
import type { MapOperator } from '../public-ids/from-public.js';
import type { KeyedEntity } from './declare/entity.js';
import type { KeyField } from './declare/field.js';
import type { EntityInfo } from './declare/graph.js';
import type { UntypedHandle } from './handle/types.js';
import type { ClientInfo } from './sources/client-info.js';
import type { NewRow } from './write/batches.js';

/** All that an adapter says of its library. A `Name` stands for an entity: a table's name, a model, any object. */
export interface Host<Name, Connection = undefined> extends ClientInfo {
  /** The entities that `ready` and `beforeTransaction` get keys ready for. */
  entities(): Iterable<Name>;
  /** Whether the program may have other entities than these, under the same options. */
  isPartial?: boolean;
  /** Called once for each entity. */
  describe(name: Name): EntityInfo<Name>;
  /** The entity that a user means by what they gave to the handle. Throws if there is none. */
  find?(given: unknown): Name;
  /** The entity that an object is a row of, if its class says so. */
  entityOfRow?(row: object): Name | undefined;
  /** A value of the scope that `next` is given, as the database would be. Default: as it is. */
  toStored?(name: Name, property: string, value: unknown): unknown;
  /** The user's tables, through the connection of a write or, with none, outside any transaction. */
  access(on?: Connection): TableAccess;
  /** Waits until the client can be used. */
  open?(): Promise<unknown>;
  /** For `fromPublic`, in a library whose filters hold objects of its own. */
  mapOperator?: MapOperator;
}

/** What `createKeys` gives an adapter to call. */
export interface Keys<Name, Connection = undefined> {
  /** Gives each row the keys that it lacks, then runs `write`. */
  insert<T>(rows: NewRow<Name>[], on: Connection | undefined, write: () => PromiseLike<T> | T): Promise<T>;
  /** The same for a synchronous write. Undefined, with nothing written, if a key needs the database. */
  insertNow<T>(rows: NewRow<Name>[], on: Connection | undefined, write: () => T): { result: T } | undefined;
  /** Tells the counters of the tickets that rows were stored with, where the adapter could not ask beforehand. */
  follow(rows: NewRow<Name>[], on?: Connection): Promise<void>;
  /** For a hook that cannot wait, and does not write itself: false if a key needs the database. */
  tryFill(rows: NewRow<Name>[]): boolean;
  /** Checks the table of a key, as its first insert does. Undefined if there is nothing to wait for. */
  checkTable(field: KeyField, on?: Connection): Promise<unknown> | undefined;
  /** To be awaited before a statement that leaves `inDatabase` keys to the database. */
  requireDefaults(fields: KeyField[], on?: Connection): Promise<void>;
  /** Takes the lease, so that `tryFill` has snowflakes. */
  lease(): Promise<void>;
  /** Starts to reach the store, for a library that is about to open a connection for its first insert. */
  connectEarly(): void;
  /** To be awaited before BEGIN is sent. Never fails. */
  beforeTransaction(on?: Connection): Promise<void>;
  /** Checks the declarations of public ids, as set-up does. For a library that lists its entities later. */
  checkPublicIds(): void;
  /** An entity's keys and references, for converting its values. */
  entity(name: Name): KeyedEntity;
  /** What `keysOf` returns. */
  handle: UntypedHandle;
  /** The same, reading through a given connection. */
  handleOn(on: Connection): UntypedHandle;
  /** Gives back the leases of the client. Its next key takes a new one. */
  close(): Promise<void>;
}
