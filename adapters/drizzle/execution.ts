import { fillPlaceholders, getTableName, type Query, type Table } from 'drizzle-orm';
import { KeyflakeError, type Keys, wrapMethod } from '../kit/index.js';
import type { Prepared, Session, Values } from './internals.js';
import { KeySlot, slotsIn } from './key-slots.js';

export interface Execution {
  keys: Keys<Table, Session>;
  session: Session;
  /** The driver's results are values, not promises. */
  isSync: boolean;
  isInTransaction(): boolean;
}

/** Among the values of placeholders: the caller of a sync driver awaits the result, and so can wait for a key. */
const IS_AWAITED = 'keyflake: is awaited';

/** Makes the keys of a statement each time it runs. */
export function fillSlotsOnRun(prepared: Prepared, slots: KeySlot[], execution: Execution): void {
  const { keys, session, isSync } = execution;
  const first = slots[0] as KeySlot;

  function runWithKeys(_: unknown, [given]: [Values?], run: (values?: Values) => unknown): unknown {
    // These methods call each other.
    if (given && first.name in given) return run(given);
    const values = { ...given };
    const rows = slots.map((slot) => slot.rowIn(values));
    if (isSync) {
      const couldWait = IS_AWAITED in values && !execution.isInTransaction();
      if (keys.tryFill(rows, couldWait)) return run(values);
      if (!couldWait) throw cannotWait(getTableName(rows[0]?.entity as Table));
    }
    return keys.insert(rows, session, async () => withReportedIds(await run(values), values));
  }

  for (const name of ['run', 'all', 'get', 'values'])
    if (name in prepared) wrapMethod(prepared, name, runWithKeys);
  wrapMethod(prepared, 'execute', isSync ? noticeAwaiting : runWithKeys);
}

type Lazy = { sync(): unknown; execute(): Promise<unknown> };

/** On a sync driver, `execute` gives a result that runs one of the other methods when it is awaited or asked. */
function noticeAwaiting(_: unknown, [values]: [Values?], execute: (values?: Values) => unknown): Lazy {
  const result = execute(values) as Lazy;
  result.execute = async () => (execute({ ...values, [IS_AWAITED]: true }) as Lazy).sync();
  return result;
}

/** MySQL's `$returningId()` reports what each row was given, which was a slot. */
function withReportedIds(result: unknown, values: Values): unknown {
  for (const row of Array.isArray(result) ? (result as (Values | undefined)[]) : []) {
    for (const name in row) {
      const value = row[name];
      if (value instanceof KeySlot) row[name] = values[value.name];
    }
  }
  return result;
}

/** A batch sends its statements without running them. */
export function runBatch(
  queries: { _prepare(): Prepared }[],
  { keys, session }: Execution,
  send: (queries: object[]) => unknown,
) {
  const values: Values = {};
  const fill = (param: unknown) =>
    slotsIn({ sql: '', params: [param] })[0] ? fillPlaceholders([param], values)[0] : param;
  const statements = queries.map((query) => ({ query, prepared: query._prepare() }));
  const rows = statements.flatMap(({ prepared }) =>
    slotsIn(prepared.getQuery()).map((slot) => slot.rowIn(values)),
  );
  return keys.insert(rows, session, () =>
    send(
      statements.map(({ query, prepared }) => {
        const { params, ...rest } = prepared.getQuery();
        const filled = Object.create(prepared, {
          getQuery: { value: (): Query => ({ ...rest, params: params.map(fill) }) },
        });
        return Object.create(query, { _prepare: { value: () => filled } });
      }),
    ),
  );
}

function cannotWait(table: string): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    `A key of ${table} needs the store, and a synchronous insert or transaction cannot wait for it. Await the insert itself; or await keysOf(db).ready() just before; or pass keys from keysOf(db).next(table, { count }).`,
  );
}
