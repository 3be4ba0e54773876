import { addTo } from './groups.js';
import type { KeyField } from './keys/field.js';
import type { Key } from './keys/types.js';
import { GaplessTransaction } from './sources/gapless-transaction.js';
import { counterName, scopeOf } from './sources/scope.js';
import type { Write } from './sources/source.js';
import type { Supply } from './supply.js';
import type { Scope, TableAccess } from './table-access.js';

export interface RowValues {
  /** What the row has for a key or a scope. A scope's value is as the database will be given it. */
  get(property: string): unknown;
  set(property: string, key: unknown): void;
  /** `set` takes an integer key as a bigint, whatever the property's type, since it goes straight to the driver. */
  takesBigInt?: boolean;
}

/** The rows of one write that need a key, for each field. */
export type Keyless = Map<Supply, RowValues[]>;

/** The one write path. If the write fails, its gapless numbers are given back. */
export async function fillAndWrite<T>(
  keyless: Keyless,
  access: TableAccess,
  write: () => PromiseLike<T> | T,
): Promise<T> {
  const transaction = transactionFor(keyless, access);
  if (!transaction) {
    await fill(keyless, { access });
    return await write();
  }
  return transaction.inTurn(async () => {
    try {
      await fill(keyless, { access, transaction });
      const result = await write();
      // A statement that ran beside this write may have ended the transaction just before the rows were sent.
      await transaction.confirmOpen();
      return result;
    } catch (error) {
      await transaction.giveBack();
      throw error;
    }
  });
}

function transactionFor(keyless: Keyless, access: TableAccess): GaplessTransaction | undefined {
  const gapless = [...keyless.keys()].find(({ field }) => field.isGapless);
  return gapless && new GaplessTransaction(access, gapless.field);
}

/** One call to a source for each counter. */
async function fill(keyless: Keyless, write: Write): Promise<void> {
  for (const [supply, all] of keyless) {
    for (const { scope, rows } of byCounter(supply, all))
      setKeys(supply, rows, await supply.take({ count: rows.length, scope, ...write }));
  }
}

/** False if a key would need the database. */
export function tryFill(keyless: Keyless, couldWait: boolean): boolean {
  for (const [supply, rows] of keyless) {
    const keys = supply.tryTake(rows.length, couldWait);
    if (!keys) return false;
    setKeys(supply, rows, keys);
  }
  return true;
}

function setKeys({ field }: Supply, rows: RowValues[], keys: Key[]): void {
  for (let at = 0; at < rows.length; at++) setKey(field, rows[at] as RowValues, keys[at] as Key);
}

export function setKey(field: KeyField, row: RowValues, key: Key): void {
  row.set(field.facts.property, row.takesBigInt ? key : field.format(key));
}

/** Sorted by name, so that all writers lock counters in one order. */
function byCounter({ field }: Supply, all: RowValues[]): { scope: Scope; rows: RowValues[] }[] {
  if (field.scope.length === 0) return [{ scope: [], rows: all }];
  const groups = new Map<string, RowValues[]>();
  for (const row of all) addTo(groups, counterName(field, scopeOf(field, row)), row);
  return [...groups]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, rows]) => ({ scope: scopeOf(field, rows[0] as RowValues), rows }));
}
