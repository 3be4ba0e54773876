// Runs a statement that has slots: takes its keys, fills them in, and sends it.
import { getTableName, type Query, type Table } from 'drizzle-orm';
import { KeyflakeError, type Keys } from '../../kit/index.js';
import { KeySlot, type SlotRow, type Slots } from '../../sql/slots.js';
import type { Prepared, Session, Values } from '../patches/internals.js';
import { type Flavour, PATCHES, runners } from '../patches/table.js';
import { collectingSent, publicColumns } from '../read/public-state.js';
import { slotsIn } from './insert.js';

export interface Execution {
  keys: Keys<Table, Session>;
  session: Session;
  flavour: Flavour;
  /** The driver's results are values, not promises. */
  isSync: boolean;
  isInTransaction(): boolean;
}

type Runners = Record<string, (values?: Values, ...rest: unknown[]) => unknown>;

interface SyncResult {
  sync(): unknown;
  execute(): Promise<unknown>;
}

/** Runs may overlap on an async driver, so each is prepared anew with its own keys, which sends nothing. */
export function preparedAsync(
  query: Query,
  slots: Slots<Table>,
  prepare: (query: Query) => Prepared,
  { keys, session, flavour }: Execution,
): Prepared {
  const outer = prepare(query) as Prepared & Runners & Values;
  for (const name of runners(flavour)) {
    PATCHES.require(outer[name], `PreparedQuery.${name}`);
    outer[name] = (values, ...rest) => {
      const rows = slots.rowsFor(values);
      function fillAndRun() {
        const filled = prepare({
          ...query,
          params: slots.fill([...query.params], rows),
        }) as unknown as Runners;
        // Drizzle sets these after it has prepared a statement.
        Object.assign(filled, { joinsNotNullableMap: outer.joinsNotNullableMap, authToken: outer.authToken });
        return filled[name]?.(values, ...rest);
      }
      return keys.insert(rows, session, async () =>
        withReportedIds(await collectingSent(new Map(), fillAndRun), rows),
      );
    };
  }
  return outer;
}

/** On a sync driver, preparing is costly and no run can overlap another, so keys go into the one list of parameters. */
export class PreparedSync {
  readonly #params: unknown[];
  readonly #inner: Prepared & Runners;
  readonly #query: Query;
  readonly #slots: Slots<Table>;
  readonly #execution: Execution;

  constructor(query: Query, slots: Slots<Table>, prepare: (query: Query) => Prepared, execution: Execution) {
    this.#params = [...query.params];
    this.#inner = prepare({ ...query, params: this.#params }) as Prepared & Runners;

    this.#query = query;
    this.#slots = slots;
    this.#execution = execution;
  }

  getQuery(): Query {
    return this.#query;
  }

  /** Its result runs when it is awaited, which can wait, or is asked for by `sync()`, which cannot. */
  execute(values?: Values) {
    const result = this.#inner.execute(values) as unknown as SyncResult;
    const send = result.sync.bind(result);
    result.sync = () => this.#withKeys(values, false, send);
    result.execute = async () => this.#withKeys(values, true, send);
    return result;
  }

  /** As `await execute()`. */
  executeAwaited(): unknown {
    return this.#withKeys(undefined, true, () => (this.#inner.execute() as unknown as SyncResult).sync());
  }

  run(values?: Values): unknown {
    return this.#withKeys(values, false, () => this.#send('run', values));
  }

  all(values?: Values): unknown {
    return this.#withKeys(values, false, () => this.#send('all', values));
  }

  get(values?: Values): unknown {
    return this.#withKeys(values, false, () => this.#send('get', values));
  }

  values(values?: Values): unknown {
    return this.#withKeys(values, false, () => this.#send('values', values));
  }

  #send(runner: 'run' | 'all' | 'get' | 'values', values: Values | undefined): unknown {
    return PATCHES.require(this.#inner[runner], `PreparedQuery.${runner}`).call(this.#inner, values);
  }

  #withKeys(values: Values | undefined, isAwaited: boolean, send: () => unknown): unknown {
    const { keys, session, isInTransaction } = this.#execution;
    const rows = this.#slots.rowsFor(values);
    const fillAndRun = () => {
      this.#slots.fill(this.#params, rows);
      return send();
    };
    const fillAndSend = publicColumns.exist ? () => collectingSent(new Map(), fillAndRun) : fillAndRun;
    if (isAwaited && !isInTransaction()) return keys.insert(rows, session, fillAndSend);
    const written = keys.insertNow(rows, session, fillAndSend);
    if (written) return written.result;
    throw cannotWait(getTableName(rows[0]?.entity as Table));
  }
}

/** MySQL's `$returningId()` reports what each row was given, which was a slot. */
function withReportedIds(result: unknown, rows: SlotRow<Table>[]): unknown {
  let keys: Map<KeySlot, unknown> | undefined;
  for (const row of Array.isArray(result) ? (result as (Values | undefined)[]) : []) {
    for (const name in row) {
      const value = row[name];
      if (!(value instanceof KeySlot)) continue;
      keys ??= new Map(rows.map(({ slot, key }) => [slot, key]));
      row[name] = keys.get(value);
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
  const statements = queries.map((given) => {
    const prepared = given._prepare();
    const slots = slotsIn(prepared.getQuery());
    return { given, prepared, slots, rows: slots?.rowsFor() ?? [] };
  });
  function filled({ given, prepared, slots, rows }: (typeof statements)[number]): object {
    if (!slots) return given;
    const query = prepared.getQuery();
    prepared.getQuery = () => ({ ...query, params: slots.fill([...query.params], rows) });
    return Object.create(given, { _prepare: { value: () => prepared } });
  }
  return keys.insert(
    statements.flatMap(({ rows }) => rows),
    session,
    () => send(statements.map(filled)),
  );
}

function cannotWait(table: string): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    `A key of ${table} needs the store, and a synchronous insert or transaction cannot wait for it. Await the insert itself; or await keysOf(db).ready() just before; or pass keys from keysOf(db).next(table, { count }).`,
  );
}
