import { fillPlaceholders, type Query } from 'drizzle-orm';
import { ExecuteResultSync, SQLiteInsertBase } from 'drizzle-orm/sqlite-core';
import {
  KeyflakeError,
  keysInHand,
  onceFor,
  type TableAccess,
  wrapMethod,
  writeWithKeys,
} from '../kit/index.js';
import type { Prepared, Values } from './internals.js';
import { KeySlot, slotsIn } from './key-slots.js';

export interface Execution {
  /** The driver's results are values, not promises. */
  isSync: boolean;
  inTransaction(): boolean;
  access(): TableAccess;
}

type Run = (values?: Values, ...rest: unknown[]) => unknown;

/** Makes the keys of a statement each time it runs. */
export function fillSlotsOnRun(prepared: Prepared, slots: KeySlot[], execution: Execution): void {
  // On a sync driver, `execute` only puts off a call to one of the others.
  for (const name of [...(execution.isSync ? [] : ['execute']), 'run', 'all', 'get', 'values']) {
    if (typeof (prepared as unknown as Values)[name] !== 'function') continue;
    wrapMethod<Prepared, Parameters<Run>>(prepared, name, (_, [values = {}, ...rest], original) => {
      // These methods call each other.
      if ((slots[0] as KeySlot).name in values) return original(values, ...rest);
      const places = slots.map((slot) => slot.place(values));
      const run = (keys: unknown[]) => original(withKeys(values, slots, keys), ...rest);
      if (execution.isSync) {
        const couldWait = caller().isAwaiting && !execution.inTransaction();
        const keys = keysInHand(places, couldWait);
        if (keys) return run(keys);
        if (!couldWait) throw cannotWait(places[0]?.field.facts.entity);
      }
      return writeWithKeys(places, execution.access(), async (keys) =>
        withReportedIds(await run(keys), slots, keys),
      );
    });
  }
}

function withKeys(values: Values, slots: KeySlot[], keys: unknown[]): Values {
  const filled = { ...values };
  slots.forEach(({ name }, at) => {
    filled[name] = keys[at];
  });
  return filled;
}

/** MySQL's `$returningId()` reports what each row was given, which was a slot. */
function withReportedIds(result: unknown, slots: KeySlot[], keys: unknown[]): unknown {
  let filled: Values | undefined;
  for (const row of Array.isArray(result) ? (result as (Values | undefined)[]) : []) {
    for (const name in row) {
      const value = row[name];
      if (!(value instanceof KeySlot)) continue;
      filled ??= withKeys({}, slots, keys);
      row[name] = filled[value.name];
    }
  }
  return result;
}

/** A batch sends its statements without running them. */
export function runBatch(
  queries: { _prepare(): Prepared }[],
  access: TableAccess,
  send: (queries: object[]) => unknown,
) {
  const prepared = queries.map((query) => query._prepare());
  const slots = prepared.flatMap((each) => slotsIn(each.getQuery()));
  return writeWithKeys(
    slots.map((slot) => slot.place({})),
    access,
    (keys) => {
      const values = withKeys({}, slots, keys);
      for (const each of prepared) {
        const query = each.getQuery();
        each.getQuery = (): Query => ({ ...query, params: fillPlaceholders(query.params, values) });
      }
      return send(prepared.map((each) => ({ _prepare: () => each })));
    },
  );
}

const caller = () => onceFor(globalThis, 'drizzle-caller', () => ({ isAwaiting: false }));

/** On a sync driver, `await insert` and `insert.run()` end in the same call, and only the first can wait. */
export function noticeAwaiting(): void {
  for (const { prototype } of [SQLiteInsertBase, ExecuteResultSync]) {
    onceFor(prototype, 'drizzle-awaiting', () =>
      wrapMethod(prototype, 'execute', (_, args, execute) => {
        caller().isAwaiting = true;
        try {
          return execute(...args);
        } finally {
          caller().isAwaiting = false;
        }
      }),
    );
  }
}

function cannotWait(table: string | undefined): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    `A key of ${table} needs the store, and a synchronous insert or transaction cannot wait for it. Await the insert itself; or await keysOf(db).ready() just before; or pass keys from keysOf(db).next(table, { count }).`,
  );
}
