import type { Key } from '../keys/types.js';
import type { Scope, TableAccess } from '../table-access.js';

export interface KeyRequest {
  count: number;
  scope: Scope;
  access: TableAccess;
  /** A source adds what must be done if the write fails. */
  onFailure: (() => Promise<void>)[];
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
