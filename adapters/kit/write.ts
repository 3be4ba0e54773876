import type { KeyField } from './keys/field.js';
import type { Key } from './keys/types.js';
import { GaplessTransaction } from './sources/gapless-transaction.js';
import { counterName, scopeOf } from './sources/scope.js';
import type { KeyRequest, Write } from './sources/source.js';
import type { Supply } from './supply.js';
import type { Scope, TableAccess } from './table-access.js';

export interface RowValues {
  /** What the row has for a key or a scope. A scope's value is as the database will be given it. */
  get(property: string): unknown;
  set(property: string, key: unknown): void;
  /** `set` takes an integer key as a bigint, whatever the property's type, since it goes straight to the driver. */
  takesBigInt?: boolean;
}

/** What the rows of one write ask of one field. */
export interface Need {
  keyless: RowValues[];
  /** The rows that bring a ticket, which its counter must then pass. */
  given: RowValues[];
  mayBeSkipped?: boolean;
}

export type Needs = Map<Supply, Need>;

/** The part of a need that one counter serves. */
interface Batch {
  supply: Supply;
  scope: Scope;
  rows: RowValues[];
  given: bigint[];
  mayBeSkipped?: boolean;
}

/** The one write path. If the write fails, its gapless numbers are given back. */
export async function fillAndWrite<T>(
  needs: Needs,
  access: TableAccess,
  write: () => PromiseLike<T> | T,
): Promise<T> {
  const gapless = [...needs.keys()].find(({ field }) => field.isGapless);
  const transaction = gapless && new GaplessTransaction(access, gapless.field);

  async function run(): Promise<T> {
    const batches = batchesOf(needs);
    for (const batch of batches) {
      // Taking no gapless number still moves its counter past the stored ones.
      if (batch.rows.length > 0 || (batch.given.length > 0 && batch.supply.field.isGapless))
        setKeys(batch, await batch.supply.take(requestOf(batch, { access, transaction })));
    }
    let result: T;
    try {
      result = await write();
    } catch (error) {
      throw doubting(needs.keys(), error);
    }
    // A statement that ran beside this write may have ended the transaction just before the rows were sent.
    if (transaction) await transaction.confirmOpen();
    for (const { supply, given, scope } of batches)
      if (given.length > 0) await supply.moveAfter(given, scope, access);
    return result;
  }

  if (!transaction) return run();
  return transaction.inTurn(() =>
    run().catch(async (error) => {
      await transaction.giveBack();
      throw error;
    }),
  );
}

/** The same for a caller that cannot wait. Undefined, with nothing written, if a key would need the database. */
export function fillAndWriteNow<T>(
  needs: Needs,
  access: TableAccess,
  write: () => T,
): { result: T } | undefined {
  const batches = batchesOf(needs);
  for (const batch of batches) {
    const keys = batch.rows.length > 0 ? batch.supply.takeNow(requestOf(batch, { access })) : [];
    if (!keys) return undefined;
    setKeys(batch, keys);
  }
  try {
    const result = write();
    for (const { supply, given, scope } of batches)
      if (given.length > 0) void supply.moveAfter(given, scope, access);
    return { result };
  } catch (error) {
    throw doubting(needs.keys(), error);
  }
}

/** Libraries wrap a duplicate key in errors of their own, so any failure has the next ticket checked. */
export function doubting(supplies: Iterable<Supply>, error: unknown): unknown {
  for (const supply of supplies) supply.source.doubt?.();
  return error;
}

function requestOf({ rows, scope, given, mayBeSkipped }: Batch, write: Write): KeyRequest {
  return { count: rows.length, scope, given, mayBeSkipped, ...write };
}

function setKeys({ supply, rows }: Batch, keys: Key[]): void {
  for (let at = 0; at < rows.length; at++) setKey(supply.field, rows[at] as RowValues, keys[at] as Key);
}

export function setKey(field: KeyField, row: RowValues, key: Key): void {
  row.set(field.facts.property, row.takesBigInt ? key : field.format(key));
}

function batchesOf(needs: Needs): Batch[] {
  return [...needs].flatMap(([supply, need]) => byCounter(supply, need));
}

/** Sorted by name, so that all writers lock counters in one order. */
function byCounter(supply: Supply, { keyless, given, mayBeSkipped }: Need): Batch[] {
  const { field } = supply;
  const batches = new Map<string, Batch>();
  function batchOf(row: RowValues): Batch {
    const scope = scopeOf(field, row);
    const name = scope.length === 0 ? '' : counterName(field, scope);
    const batch = batches.get(name) ?? { supply, scope, rows: [], given: [], mayBeSkipped };
    batches.set(name, batch);
    return batch;
  }

  if (field.scope.length === 0)
    batches.set('', { supply, scope: [], rows: keyless, given: [], mayBeSkipped });
  else for (const row of keyless) batchOf(row).rows.push(row);
  for (const row of given) {
    try {
      const value = row.get(field.facts.property);
      const ticket = field.parse(field.facts.unwrap ? field.facts.unwrap(value) : value);
      batchOf(row).given.push(ticket as bigint);
    } catch {
      // The key or its scope is SQL, which only the database can work out.
    }
  }
  return [...batches].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, batch]) => batch);
}
