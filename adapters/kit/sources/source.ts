// The contract of a source of keys. choose.ts says which kind of key has which.
import type { Scope, TableAccess } from '../../catalog/table-access.js';
import type { Key } from '../declare/key-types.js';
import type { GaplessTransaction } from './gapless/transaction.js';

/** What one write asks of one source. */
export interface KeyRequest {
  count: number;
  scope: Scope;
  access: TableAccess;
  /** Set if the write takes gapless numbers. */
  transaction?: GaplessTransaction;
  /** The write would skip or overwrite a row, with no error, if the table held one of the keys. */
  mayBeSkipped?: boolean;
  /** The tickets that other rows of the write bring. */
  given?: bigint[];
}

/** Where the keys of one field come from. */
export interface KeySource {
  /** Waits for the store and the table, where it must. */
  take(request: KeyRequest): Promise<Key[]>;
  /** For a plain insert. Undefined unless the keys are in hand. */
  tryTake?(count: number): Key[] | undefined;
  /** For a caller that cannot wait. Undefined if the keys need the database. Default: `tryTake`. */
  takeNow?(request: KeyRequest): Key[] | undefined;
  /** Does beforehand what the first key would have to wait for. */
  prepare?(access: TableAccess, isForTransaction: boolean): Promise<void>;
  /** The part of the first key's work that needs only the store. */
  connect?(): Promise<unknown>;
  /** Tickets: a write has stored these, which it brought. What can be done with no wait is done at once. */
  moveAfter?(given: bigint[], scope: Scope, access: TableAccess): Promise<void>;
  /** Tickets: a write has failed, perhaps because the table already held its key. */
  doubt?(): void;
  /** Sources with the same one need to be prepared only once for a transaction. */
  readonly shared?: KeySource;
}

export const times = <T>(length: number, make: (index: number) => T) =>
  Array.from({ length }, (_, index) => make(index));
