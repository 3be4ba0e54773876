import { detailsOf, KeyflakeError } from '../../src/errors.js';
import { checkedLayoutOf } from './keys/checks.js';
import type { KeyField } from './keys/field.js';
import type { Key } from './keys/types.js';
import type { KeyOptions } from './options.js';
import { type Backend, backendOf, type ClientInfo } from './sources/backend.js';
import { checkedSnowflakes } from './sources/checked-snowflakes.js';
import { CountedField } from './sources/counted-field.js';
import { gaplessSource } from './sources/gapless.js';
import { besideDatabase } from './sources/in-database.js';
import { functionSource, generatorSource, localSource } from './sources/local.js';
import { refuseOtherStore } from './sources/shared-table.js';
import type { KeyRequest, KeySource } from './sources/source.js';
import { noteRawKeys, standIns } from './sources/stand-ins.js';
import { TableCheck } from './sources/table-check.js';
import { testKeySource, testTicketSource } from './sources/test-keys.js';
import { TicketSource } from './sources/tickets.js';
import type { Scope, TableAccess } from './table-access.js';

/** After a failure, transactions begin without waiting for the store for this long. */
const BACK_OFF_MS = 60_000;

/** One field, joined to its source. It keeps the source's latest failure, for `status()`. */
export class Supply {
  readonly backend: Backend;
  private readonly realSource: KeySource;
  private readonly lease: KeyOptions['lease'];
  private counted?: CountedField;
  /** Only snowflakes and tickets have their table checked. */
  private readonly table?: TableCheck;

  constructor(
    readonly field: KeyField,
    private readonly info: ClientInfo,
    options: KeyOptions,
  ) {
    const layout = checkedLayoutOf(field, options);
    this.lease = options.lease;
    this.backend = backendOf(info, options);
    const hasDefaultStore = field.needsStore && !options.store;
    const checkStore = async (schema: string | undefined) => {
      if (hasDefaultStore && this.source === this.realSource)
        await refuseOtherStore(field, schema, this.backend);
    };
    if (layout || field.spec.kind === 'ticket') this.table = new TableCheck(field, info, layout, checkStore);
    const own = this.chooseSource();
    const source = layout && this.table ? checkedSnowflakes(own, this.table) : own;
    this.realSource = field.spec.inDatabase
      ? besideDatabase(source, field, this.backend, options.lease?.namespace)
      : source;
  }

  async take(request: KeyRequest): Promise<Key[]> {
    return this.checked(await this.watch(this.source.take(request)));
  }

  /** For a plain insert that can wait. Undefined unless the key is in hand. */
  tryTake(): Key | undefined {
    return this.field.needsRow ? undefined : this.inHand(this.source.tryTake?.(1))?.[0];
  }

  /** For a caller that cannot wait. Undefined if the keys would need the database. */
  takeNow(request: KeyRequest): Key[] | undefined {
    const { source } = this;
    if (this.field.needsRow) return undefined;
    return this.inHand(source.takeNow ? source.takeNow(request) : source.tryTake?.(request.count));
  }

  /** Never fails, since the write has not: the table's largest key is also the floor of the next block. */
  async moveAfter(given: bigint[], scope: Scope, access: TableAccess): Promise<void> {
    const { source, backend } = this;
    try {
      if (performance.now() < backend.backOffUntil) source.doubt?.();
      else await source.moveAfter?.(given, scope, access);
    } catch (error) {
      source.doubt?.();
      if (`${detailsOf(error).code}`.startsWith('STORE_'))
        backend.backOffUntil = performance.now() + BACK_OFF_MS;
    }
  }

  /** Undefined if the table has passed, or needs no check. */
  checkTable(access: () => TableAccess): Promise<unknown> | undefined {
    const { table } = this;
    return !table || table.settled || this.source !== this.realSource ? undefined : table.reach(access());
  }

  private inHand(keys: Key[] | undefined): Key[] | undefined {
    if (keys) this.backend.lastError = undefined;
    return keys && this.checked(keys);
  }

  /** Takes the lease, or opens the counter without using a ticket. */
  async ready(access: TableAccess, isForTransaction = false): Promise<void> {
    const preparing = this.source.prepare?.(access, isForTransaction);
    await (preparing && this.field.needsStore ? this.watch(preparing) : preparing);
  }

  /** Never fails: the transaction may need no key. */
  async beforeTransaction(access: TableAccess): Promise<void> {
    if (this.field.needsStore && performance.now() < this.backend.backOffUntil) return;
    try {
      await this.ready(access, true);
    } catch {
      this.backend.backOffUntil = performance.now() + BACK_OFF_MS;
    }
  }

  /** The real one or, under `useTestKeys`, its stand-in. */
  get source(): KeySource {
    const { info, counted } = this;
    if (standIns.length === 0) return this.realSource;
    const standIn = standIns.findLast(
      ({ client }) => !client || client === info.client || info.isClient?.(client),
    );
    if (!standIn) return this.realSource;
    return counted
      ? testTicketSource(standIn, counted)
      : testKeySource(standIn, this.field, this.lease?.layout);
  }

  private chooseSource(): KeySource {
    const { spec, label } = this.field;
    switch (spec.kind) {
      case 'snowflake':
        return this.backend.snowflakes;
      case 'ticket':
        this.counted = new CountedField(this.field, spec, this.backend, this.table as TableCheck);
        return spec.gapless
          ? gaplessSource(this.counted)
          : new TicketSource(this.counted, this.info.stocksTickets);
      case 'custom':
        return generatorSource(spec.generator);
      case 'function':
        return functionSource(spec.generator, label);
      default:
        return localSource(spec as Parameters<typeof localSource>[0]);
    }
  }

  private async watch<T>(work: Promise<T>): Promise<T> {
    try {
      const result = await work;
      this.backend.lastError = undefined;
      return result;
    } catch (error) {
      if (error instanceof KeyflakeError && !this.isRowsFault(error)) this.backend.lastError = error;
      throw error;
    }
  }

  /** A misspelt scope or an ended transaction must not fail a health check. */
  private isRowsFault({ code }: KeyflakeError): boolean {
    return this.field.needsRow && (code === 'INVALID_OPTION' || code === 'UNSUPPORTED');
  }

  /** A user's own generator knows nothing of the column. */
  private checked(keys: Key[]): Key[] {
    const { field } = this;
    const { max } = field;
    if (standIns.length > 0) noteRawKeys(field, keys);
    const key = max === undefined ? undefined : keys.find((each) => BigInt(each) > max);
    if (key === undefined) return keys;
    // A key that a number cannot hold has an error of its own.
    field.format(key);
    throw new KeyflakeError(
      'COUNTER_EXHAUSTED',
      `${field.label} holds keys up to ${field.max}, and its generator made ${key}. Widen the column.`,
    );
  }
}

/** Gets from the store what a transaction may need, before it takes a connection that a pooler could not then give to the store. */
export async function beforeTransaction(supplies: Supply[], access: TableAccess): Promise<void> {
  for (const supply of onePerSource(supplies)) await supply.beforeTransaction(access);
}

export function onePerSource(supplies: Supply[]): Iterable<Supply> {
  return new Map(supplies.map((supply) => [supply.source.shared ?? supply.source, supply])).values();
}
