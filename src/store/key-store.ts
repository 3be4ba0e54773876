import { invalidOption } from '../input/options.js';

export interface LeaseRow {
  namespace: string;
  workerId: number;
  /** Unix milliseconds. No id of this worker has a later timestamp. */
  reservedUntil: number;
  /** New with each claim. */
  token: string;
  /** For people to read; empty once the lease is given back. */
  owner: string;
  layout: string;
}

export interface CounterAdvance {
  name: string;
  count: number;
  /** The counter is first raised to this, if it is lower. */
  floor: bigint;
  max: bigint;
}

/**
 * Where leases and counters live. Each write is atomic, durable once it resolves,
 * and outside any transaction of the user's.
 */
export interface KeyStore {
  /** Names the store in errors. Holds no password. */
  readonly name: string;
  /** The rows of a namespace, and the database's clock in Unix milliseconds. */
  readLeases(namespace: string): Promise<{ leases: LeaseRow[]; now: number }>;
  /** False if the namespace already has a row for the worker id. */
  insertLease(row: LeaseRow): Promise<boolean>;
  /** False unless the stored row still has the expected bound and token. */
  updateLease(row: LeaseRow, expected: Pick<LeaseRow, 'reservedUntil' | 'token'>): Promise<boolean>;
  /** The counter's new value; undefined, with no change, if that would pass `max`. Counters start at 0. */
  advanceCounter(advance: CounterAdvance): Promise<bigint | undefined>;
  /** Drops the store's own connection and fails the calls in flight. A later call reconnects. */
  close(): Promise<void>;
}

export function checkStore(store: KeyStore | undefined): KeyStore {
  if (typeof store?.readLeases === 'function') return store;
  throw invalidOption('store', store, 'a store from "keyflake/stores", such as mysqlStore(pool)');
}
