import type { Key } from '../keys/types.js';
import type { Scope, TableAccess } from '../table-access.js';
import type { GaplessTransaction } from './gapless-transaction.js';

/** What the sources of one write share. */
export interface Write {
  access: TableAccess;
  /** Set if the write takes gapless numbers. */
  transaction?: GaplessTransaction;
}

export interface KeyRequest extends Write {
  count: number;
  scope: Scope;
  /** The write would skip or overwrite a row, with no error, if the table held one of the keys. */
  mayBeSkipped?: boolean;
  /** The tickets that other rows of the write bring. */
  given?: bigint[];
}

/** Where the keys of one field come from. */
export interface KeySource {
  take(request: KeyRequest): Promise<Key[]>;
  /** For a plain insert that can wait. Undefined unless the keys are in hand; `take` is then called. */
  tryTake?(count: number): Key[] | undefined;
  /** For a caller that cannot wait. Undefined if the keys need the database. Default: `tryTake`. */
  takeNow?(request: KeyRequest): Key[] | undefined;
  /** Does beforehand what the first key would have to wait for. */
  prepare?(access: TableAccess, isForTransaction: boolean): Promise<void>;
  /** Tickets: a write has stored these, which it brought. What can be done with no wait is done at once. */
  moveAfter?(given: bigint[], scope: Scope, access: TableAccess): Promise<void>;
  /** Tickets: a write has failed, perhaps because the table already held its key. */
  doubt?(): void;
  /** Sources with the same one need to be prepared only once for a transaction. */
  readonly shared?: KeySource;
}

export const times = <T>(length: number, make: (index: number) => T) =>
  Array.from({ length }, (_, index) => make(index));
