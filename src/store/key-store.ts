// The contract of a store.
import { invalidOption } from '../input/options.js';

/** One row of the lease table. */
export interface LeaseRow {
  /** Ids are unique within it. */
  namespace: string;
  /** With the namespace, the row's key. */
  workerId: number;
  /** Unix milliseconds. No id of this worker has a later timestamp. */
  reservedUntil: number;
  /** New with each claim. */
  token: string;
  /** For people to read; empty once the lease is given back. */
  owner: string;
  /** The layout of the namespace, as text. */
  layout: string;
}

/** A request for tickets. */
export interface CounterAdvance {
  /** The counter's. */
  name: string;
  /** How many. It may be 0. */
  count: number;
  /** The counter is first raised to this, if it is lower. */
  floor: bigint;
  /** The request is refused if it would take the counter past this. */
  max: bigint;
}

/** What goes with one call. A store may ignore it; one that wraps another should pass it on. */
export interface StoreCall {
  /** Aborted at the call's deadline. A store that never looks at it is closed instead. */
  readonly signal?: AbortSignal;
  /** A write changes nothing unless the database still has this identity. */
  readonly identity?: string;
}

/** What a database says of itself. Only `identity` is needed. */
export interface StoreIdentity {
  /** `name=value` pairs joined by `&`, of which one changes when another server or a restored table takes over. */
  identity: string;
  /** Given to writes in place of `identity`, if they must also be refused for other changes. */
  guard?: string;
  /** Whether a part that has changed since `recordedAt` is known to have done so without a loss. */
  isHarmless?(part: string, recorded: URLSearchParams, recordedAt: number): boolean;
  /** Of a cluster whose writes need a majority. */
  membership?: Membership;
  /** The database is fed by another, where processes may hold grants that it has not been told of. */
  isCopy?: boolean;
  /** The database is known to have had a store. If this one has no note, the first was lost with its counters. */
  hadStore?: boolean;
  /** Where a start of the server may have been from a restored disk. */
  run?: ServerRun;
}

/** One run of a server, from a start to a stop. Stored as JSON, so its shape is a format. */
export interface ServerRun {
  /** Text that sorts later with each start. */
  started: string;
  /** Changes with each crash recovery, and survives a clean restart. Absent where the two look alike. */
  lastCrash?: string;
}

export interface Membership {
  /** Changes when the cluster is begun anew. */
  generation: string;
  /** Goes up by one each time a node joins or leaves. */
  view: number;
  size: number;
}

/** The reads that let generators notice, and get over, a database that has lost writes. */
export interface StoreRecovery {
  /**
   * One row, the database's clock, and its identity. A store that can read the key's `counter` in the same round trip
   * gives it as `counters`.
   */
  readLease(
    key: Pick<LeaseRow, 'namespace' | 'workerId'> & { counter?: string },
    call?: StoreCall,
  ): Promise<{ lease?: LeaseRow; now: number; counters?: Map<string, bigint> } & StoreIdentity>;
  /** The value of one counter or, with no name, of all. */
  readCounters(name: string | undefined, call?: StoreCall): Promise<Map<string, bigint>>;
}

/**
 * Where leases and counters live. Each write is atomic, durable once it resolves,
 * and outside any transaction of the user's.
 */
export interface KeyStore {
  /** Names the store in errors. Holds no password. */
  readonly name: string;
  /** The rows of a namespace, and the database's clock in Unix milliseconds. */
  readLeases(namespace: string, call?: StoreCall): Promise<{ leases: LeaseRow[]; now: number }>;
  /** False if the namespace already has a row for the worker id. */
  insertLease(row: LeaseRow, call?: StoreCall): Promise<boolean>;
  /** False unless the stored row still has the expected bound and token. */
  updateLease(
    row: LeaseRow,
    expected: Pick<LeaseRow, 'reservedUntil' | 'token'>,
    call?: StoreCall,
  ): Promise<boolean>;
  /** The counter's new value; undefined, with no change, if that would pass `max`. Counters start at 0. */
  advanceCounter(advance: CounterAdvance, call?: StoreCall): Promise<bigint | undefined>;
  /** Drops the store's own connection and fails the calls in flight. A later call reconnects. */
  close(): Promise<void>;
  /** Drops the connection as soon as no call needs it. */
  hangUp?(): void;
  /** Without it, the store is trusted never to lose a write. */
  readonly recovery?: StoreRecovery;
}

export function checkStore(store: KeyStore | undefined): KeyStore {
  if (typeof store?.readLeases === 'function') return store;
  throw invalidOption('store', store, 'a store from "keyflake/stores", such as mysqlStore(pool)');
}
