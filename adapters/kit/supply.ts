import { KeyflakeError } from '../../src/errors.js';
import { factsOf } from '../stores/place.js';
import { useSettings } from './entities/public-codec.js';
import { checkField } from './keys/checks.js';
import type { KeyField } from './keys/field.js';
import type { Key } from './keys/types.js';
import type { KeyOptions } from './options.js';
import { type Backend, backendOf, type ClientInfo } from './sources/backend.js';
import { CountedField } from './sources/counted-field.js';
import { gaplessSource } from './sources/gapless.js';
import { besideDatabase } from './sources/in-database.js';
import { functionSource, generatorSource, localSource } from './sources/local.js';
import type { KeyRequest, KeySource } from './sources/source.js';
import { standIns, testKeySource, testTicketSource } from './sources/test-keys.js';
import { ticketSource } from './sources/tickets.js';
import type { TableAccess } from './table-access.js';

/** After a failure, transactions begin without waiting for the store for this long. */
const BACK_OFF_MS = 60_000;

/** One field, joined to its source. It notes what goes wrong. */
export class Supply {
  readonly backend: Backend;
  private readonly realSource: KeySource;
  private readonly lease: KeyOptions['lease'];
  private counted?: CountedField;

  constructor(
    readonly field: KeyField,
    private readonly info: ClientInfo,
    options: KeyOptions,
  ) {
    checkField(field, options, info.home);
    useSettings(field, options.publicIds);
    this.lease = options.lease;
    this.backend = backendOf(info, options);
    const source = this.chooseSource();
    this.realSource = field.spec.inDatabase
      ? besideDatabase(source, field, this.backend, options.lease?.namespace)
      : source;
  }

  async take(request: KeyRequest): Promise<Key[]> {
    return this.checked(await this.watch(this.source.take(request)));
  }

  /** Undefined if the keys would need the database. */
  tryTake(count: number, couldWait: boolean): Key[] | undefined {
    if (this.field.needsRow) return undefined;
    const keys = this.source.tryTake?.(count, couldWait);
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
      if (access.sql?.dialect !== 'sqlite' || (await this.sharesServer())) await this.ready(access, true);
    } catch {
      this.backend.backOffUntil = performance.now() + BACK_OFF_MS;
    }
  }

  /** SQLite's store is mostly a file of its own, which no transaction can hold up; on a server it is not. */
  private async sharesServer(): Promise<boolean> {
    if (!this.field.needsStore || this.source !== this.realSource) return false;
    return Boolean(factsOf((await this.backend.link()).store).isPooled?.());
  }

  /** Fields with one source, as the snowflakes of a client have, need to be prepared only once. */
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
        this.counted = new CountedField(this.field, spec, this.backend);
        return spec.gapless
          ? gaplessSource(this.counted)
          : ticketSource(this.counted, this.info.stocksTickets);
      case 'custom':
        return generatorSource(spec.generator);
      case 'function':
        return functionSource(spec.generator, label);
      default:
        return localSource(spec);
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
  return new Map(supplies.map((supply) => [supply.source, supply])).values();
}
