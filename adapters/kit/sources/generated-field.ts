// A field whose keys keyflake makes. It owns their source, and sees to what every source needs: the column's limit,
// the latest failure for `status()`, and giving way to test keys.
import { detailsOf, KeyflakeError } from '../../../src/errors.js';
import type { SnowflakeLayout } from '../../../src/snowflake/layout.js';
import type { Scope, TableAccess } from '../../catalog/table-access.js';
import { type FieldFacts, KeyField } from '../declare/field.js';
import type { Key } from '../declare/key-types.js';
import { checkedLayoutOf } from '../declare/layout-check.js';
import type { KeySpec } from '../declare/spec.js';
import type { KeyOptions } from '../options.js';
import { chooseSource } from './choose.js';
import type { ClientInfo } from './client-info.js';
import { type ClientStore, clientStoreOf } from './client-store.js';
import { refuseOtherStore } from './shared-table.js';
import type { KeyRequest, KeySource } from './source.js';
import { TableCheck } from './table-check.js';
import { noteRawKeys, testKeyMakers } from './test-hook.js';
import { testKeySource, testTicketSource } from './test-keys.js';

/** After a failure, transactions begin without waiting for the store for this long. */
const BACK_OFF_MS = 60_000;

export class GeneratedField extends KeyField {
  // Private, since fields end up in logged queries, and a store may hold a password.
  readonly #clientStore: ClientStore;
  readonly #table: TableCheck;
  readonly #realSource: KeySource;
  /** Undefined unless its keys are snowflakes. */
  readonly #layout?: SnowflakeLayout;

  constructor(spec: KeySpec, facts: FieldFacts, host: ClientInfo, options: KeyOptions) {
    super(spec, facts);
    this.#layout = checkedLayoutOf(this, options);
    this.#clientStore = clientStoreOf(host, options);
    const hasDefaultStore = this.needsStore && !options.store;
    this.#table = new TableCheck(this, this.#clientStore, host, this.#layout, async (schema) => {
      if (hasDefaultStore && this.source === this.#realSource)
        await refuseOtherStore(this, schema, this.#clientStore);
    });
    this.#realSource = chooseSource(this.#table, options);
  }

  get clientStore(): ClientStore {
    return this.#clientStore;
  }

  /** The real one or, under `useTestKeys`, one of predictable keys. */
  get source(): KeySource {
    if (testKeyMakers.length === 0) return this.#realSource;
    const { host } = this.#table;
    const maker = testKeyMakers.findLast(
      ({ client }) => !client || client === host.client || host.isClient?.(client),
    );
    if (!maker) return this.#realSource;
    return this.spec.kind === 'ticket'
      ? testTicketSource(maker, this.#table)
      : testKeySource(maker, this, this.#layout);
  }

  async take(request: KeyRequest): Promise<Key[]> {
    return this.#withinLimit(await this.#notingFailure(this.source.take(request)));
  }

  /** One key for a plain insert, if it is in hand. */
  tryTakeOne(): Key[] | undefined {
    return this.needsRow ? undefined : this.#inHand(this.source.tryTake?.(1));
  }

  /** For a caller that cannot wait. Undefined if the keys would need the database. */
  takeNow(request: KeyRequest): Key[] | undefined {
    const { source } = this;
    if (this.needsRow) return undefined;
    return this.#inHand(source.takeNow ? source.takeNow(request) : source.tryTake?.(request.count));
  }

  /** Tells the counter of tickets that a write brought. Never fails, since the write has not. */
  async moveAfter(given: bigint[], scope: Scope, access: TableAccess): Promise<void> {
    const { source } = this;
    try {
      if (this.#isBackingOff()) source.doubt?.();
      else await source.moveAfter?.(given, scope, access);
    } catch (error) {
      // The next ticket is then checked against the table.
      source.doubt?.();
      if (`${detailsOf(error).code}`.startsWith('STORE_')) this.#backOff();
    }
  }

  /** Undefined if the table has passed, or needs no check. Only snowflakes and tickets need one. */
  checkTable(access: () => TableAccess): Promise<unknown> | undefined {
    const needsCheck = (this.#layout || this.spec.kind === 'ticket') && this.source === this.#realSource;
    return needsCheck && !this.#table.settled ? this.#table.reach(access()) : undefined;
  }

  /** Takes the lease, or opens the counter without using a ticket. */
  async ready(access: TableAccess, isForTransaction = false): Promise<void> {
    const preparing = this.source.prepare?.(access, isForTransaction);
    await (preparing && this.needsStore ? this.#notingFailure(preparing) : preparing);
  }

  /**
   * Gets from the store what a transaction may need, before that takes the connection which a pooler would give
   * the store. Never fails: the transaction may need no key.
   */
  async beforeTransaction(access: TableAccess): Promise<void> {
    if (this.needsStore && this.#isBackingOff()) return;
    try {
      await this.ready(access, true);
    } catch {
      this.#backOff();
    }
  }

  #isBackingOff(): boolean {
    return performance.now() < this.#clientStore.backOffUntil;
  }

  #backOff(): void {
    this.#clientStore.backOffUntil = performance.now() + BACK_OFF_MS;
  }

  #inHand(keys: Key[] | undefined): Key[] | undefined {
    if (!keys) return undefined;
    this.#clientStore.lastError = undefined;
    return this.#withinLimit(keys);
  }

  async #notingFailure<T>(work: Promise<T>): Promise<T> {
    try {
      const result = await work;
      this.#clientStore.lastError = undefined;
      return result;
    } catch (error) {
      if (error instanceof KeyflakeError && !this.#isRowsFault(error)) this.#clientStore.lastError = error;
      throw error;
    }
  }

  /** A wrong scope or an ended transaction must not fail a health check. */
  #isRowsFault({ code }: KeyflakeError): boolean {
    return this.needsRow && (code === 'INVALID_OPTION' || code === 'UNSUPPORTED');
  }

  /** A user's own generator knows nothing of the column. */
  #withinLimit(keys: Key[]): Key[] {
    const { max } = this;
    if (testKeyMakers.length > 0) noteRawKeys(this, keys);
    const key = max === undefined ? undefined : keys.find((each) => BigInt(each) > max);
    if (key === undefined) return keys;
    this.checkFitsProperty(key);
    throw new KeyflakeError(
      'COUNTER_EXHAUSTED',
      `${this.label} holds keys up to ${max}, and its generator made ${key}. Widen the column.`,
    );
  }
}

/** Many fields share one lease, which needs to be got ready only once. */
export function onePerSource(fields: GeneratedField[]): Iterable<GeneratedField> {
  return new Map(fields.map((field) => [field.source.shared ?? field.source, field])).values();
}
