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
}

/** Where the keys of one field come from. */
export interface KeySource {
  take(request: KeyRequest): Promise<Key[]>;
  /** Undefined if the keys cannot be had without waiting. `couldWait` says that `take` would then be called. */
  tryTake?(count: number, couldWait: boolean): Key[] | undefined;
  /** Does beforehand what the first key would have to wait for. */
  prepare?(access: TableAccess, isForTransaction: boolean): Promise<void>;
}

export const times = <T>(length: number, make: (index: number) => T) =>
  Array.from({ length }, (_, index) => make(index));
