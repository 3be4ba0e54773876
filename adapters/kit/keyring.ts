import { KeyflakeError } from '../../src/errors.js';
import { checkCount, invalidOption } from '../../src/input/options.js';
import { processWide } from '../../src/process-wide.js';
import type { KeyStore } from '../../src/store/key-store.js';
import { factsOf, fingerprint } from '../stores/place.js';
import { checkField } from './field-checks.js';
import { makeGaplessTable } from './gapless.js';
import { StoreGenerators } from './generators.js';
import type { KeyField } from './key-field.js';
import type { KeyOptions } from './key-options.js';
import { isLocal, localKey, type TextGenerator } from './key-spec.js';
import type { Key } from './key-types.js';
import { ownSettings } from './public-codec.js';
import { type RowKeys, rowTickets } from './row-tickets.js';
import type { Scope } from './scope.js';
import { type StandIn, standIns } from './stand-ins.js';
import type { TableAccess } from './table-access.js';

/** What only the adapter knows of its client. */
export interface KeyringSource {
  /** The client, whose closing is passed on by `Keyring.closeAll`. */
  owner: object;
  /** Tells apart the databases of one owner. */
  database?: unknown;
  /** The schema or database that the client was told to use. Tables outside it get a warning. */
  home?: string;
  /** Whether an object other than the owner, given to `useTestKeys`, stands for this client. */
  isClient?(other: object): boolean;
  /** The default store. */
  openStore(): Promise<KeyStore>;
  /** Keeps the lease while idle, for an adapter that relies on `takeNow`. */
  staysLeased?: boolean;
  /** Has `ready` reserve a block of tickets, for an adapter that relies on `takeInHand`. */
  stocksTickets?: boolean;
}

export interface KeysStatus {
  /** Both are undefined while no lease is held. */
  workerId?: number;
  leasedUntil?: Date;
  /** Why the latest key or renewal failed; gone once one has succeeded. */
  lastError?: KeyflakeError;
}

/** After a failure, transactions begin without waiting for the store for this long. */
const BACK_OFF_MS = 60_000;

const generatorsByOwner = () =>
  processWide('store-generators', () => new WeakMap<object, Map<string, StoreGenerators>>());

/** Makes the keys of some fields. Keyrings with the same client and options share a lease and counters. */
export class Keyring {
  private readonly generators: StoreGenerators;
  private lastError?: KeyflakeError;
  /** Hidden from loggers, since it holds the secret. */
  readonly #options: KeyOptions;

  /** Gives back the leases of a client. Its next key takes a new one. */
  static async closeAll(owner: object): Promise<void> {
    await Promise.all([...(generatorsByOwner().get(owner)?.values() ?? [])].map((each) => each.close()));
  }

  constructor(
    readonly fields: KeyField[],
    private readonly source: KeyringSource,
    options: KeyOptions,
  ) {
    this.#options = options;
    for (const field of fields) {
      checkField(field, options, source.home);
      ownSettings(field).settings = options.publicIds;
    }
    const owned = generatorsByOwner().get(source.owner) ?? new Map<string, StoreGenerators>();
    const key = fingerprint(options.store ? factsOf(options.store).place : [source.database], options.lease);
    this.generators =
      owned.get(key) ??
      new StoreGenerators(
        source.openStore,
        { store: options.store, lease: options.lease },
        source.staysLeased,
      );
    generatorsByOwner().set(source.owner, owned.set(key, this.generators));
  }

  get options(): KeyOptions {
    return this.#options;
  }

  /** The same for keyrings that share a lease and counters, so that closing one closes all. */
  get sharedState(): object {
    return this.generators;
  }

  /** New keys, in the property's own type. */
  async take(field: KeyField, count: number, access: TableAccess): Promise<unknown[]> {
    if (field.needsRow) throw needsRow(field);
    const keys = await this.noting(this.make(field, checkCount(count), access));
    return keys.map((key) => formatNew(field, key));
  }

  /** New keys for rows that are about to be written. `scopeOf` gives a row's values of `field.scope`. */
  async takeForRows<Row>(
    field: KeyField,
    rows: Row[],
    scopeOf: (row: Row) => unknown[],
    access: TableAccess,
  ): Promise<RowKeys> {
    const { spec } = field;
    if (spec.kind !== 'ticket' || !field.needsRow)
      return { keys: await this.take(field, rows.length, access), giveBack: async () => {} };
    const takePlain = (scope: Scope, count: number) => this.make(field, count, access, scope);
    const { keys, giveBack } = await this.noting(
      rowTickets(field, spec, rows.map(scopeOf), access, takePlain),
    );
    return { keys: keys.map((key) => formatNew(field, key)), giveBack };
  }

  /** For callers that cannot wait. Undefined if the key would need the database. */
  takeNow(field: KeyField): unknown {
    const { spec } = field;
    const standIn = this.standIn();
    if (standIn && (spec.kind === 'snowflake' || isLocal(spec)))
      return formatNew(field, standIn.next(field, this.options.lease?.layout));
    const key = spec.kind === 'snowflake' ? this.generators.snowflakeNow() : localKey(spec);
    return key === undefined ? undefined : formatNew(field, key);
  }

  /** As `takeNow`, for several keys, and with tickets from a block that is already reserved. */
  takeInHand(field: KeyField, count: number, couldWait: boolean): unknown[] | undefined {
    const standIn = this.standIn();
    // A stand-in's tickets start above the stored keys, where there is time to read them.
    if (field.needsRow || (field.spec.kind === 'ticket' && standIn && couldWait)) return undefined;
    if (field.spec.kind === 'ticket' && !standIn)
      return this.generators.ticketsNow(field, count)?.map((key) => formatNew(field, key));
    const keys = Array.from({ length: count }, () =>
      standIn ? formatNew(field, standIn.next(field, this.options.lease?.layout)) : this.takeNow(field),
    );
    return keys.includes(undefined) ? undefined : keys;
  }

  /** Takes the lease, and opens each counter without using a ticket. */
  async ready(access: TableAccess): Promise<void> {
    await this.prepareGapless(access);
    await this.noting(this.prepare(access, false));
  }

  /**
   * Gets from the store what a transaction may need, before it takes a connection that a pooler
   * could not then give to the store. Never fails: the transaction may need no key.
   */
  async beforeTransaction(access: TableAccess): Promise<void> {
    await this.prepareGapless(access);
    if (performance.now() < this.generators.backOffUntil) return;
    await this.noting(this.prepare(access, true)).catch(() => {
      this.generators.backOffUntil = performance.now() + BACK_OFF_MS;
    });
  }

  status(): KeysStatus {
    const { workerId, leasedUntil, lastError = this.lastError } = this.generators.leaseStatus() ?? {};
    return { workerId, leasedUntil, lastError };
  }

  /** Gives the lease back. The next key takes a new one. */
  close(): Promise<void> {
    return this.generators.close();
  }

  private async make(field: KeyField, count: number, access: TableAccess, scope?: Scope): Promise<Key[]> {
    const { spec } = field;
    const standIn = this.standIn();
    if (standIn) {
      const stored = spec.kind === 'ticket' ? await access.readStored(field, scope) : undefined;
      return Array.from({ length: count }, () =>
        standIn.next(field, this.options.lease?.layout, stored, scope),
      );
    }
    switch (spec.kind) {
      case 'snowflake':
        return this.generators.snowflakes(count);
      case 'ticket':
        return (await this.generators.ticketsOf(field, spec, access, scope)).nextBatch(count);
      case 'custom':
        return spec.generator.nextBatchAsync?.(count) ?? spec.generator.nextBatch(count);
      case 'function':
        return textKeys(field, spec.generator, count);
      default:
        return Array.from({ length: count }, () => localKey(spec) as Key);
    }
  }

  private async prepare(access: TableAccess, forTransaction: boolean): Promise<void> {
    const { fields, generators } = this;
    if (this.standIn() || !fields.some((field) => field.needsStore)) return;
    if (fields.some(({ spec }) => spec.kind === 'snowflake')) await generators.snowflakes(1);
    if (!fields.some(({ spec }) => spec.kind === 'ticket' && !spec.gapless)) return;
    const { isPooled } = await generators.openTables();
    // Elsewhere a block would be reserved for nothing, and leave a gap.
    if (forTransaction && !isPooled) return;
    for (const field of fields) {
      if (field.spec.kind !== 'ticket' || field.needsRow) continue;
      const tickets = await generators.ticketsOf(field, field.spec, access);
      if (forTransaction || this.source.stocksTickets) await tickets.stock?.();
    }
  }

  /** On SQLite the table is made by the write itself. */
  private async prepareGapless({ sql }: TableAccess): Promise<void> {
    if (!sql || sql.dialect === 'sqlite') return;
    const made = this.generators.gaplessTables;
    for (const field of this.fields) {
      if (!field.isGapless || made.has(field.facts.schema)) continue;
      // Each early caller uses its own connection, since one that waited for another could drain the pool.
      await makeGaplessTable(sql, field);
      made.add(field.facts.schema);
    }
  }

  private async noting<T>(work: Promise<T>): Promise<T> {
    try {
      const result = await work;
      this.lastError = undefined;
      return result;
    } catch (error) {
      if (error instanceof KeyflakeError) this.lastError = error;
      throw error;
    }
  }

  private standIn(): StandIn | undefined {
    const { owner, isClient } = this.source;
    return standIns.findLast(({ client }) => !client || client === owner || isClient?.(client));
  }
}

function needsRow({ label, isGapless }: KeyField): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    `${label} is ${isGapless ? 'gapless' : 'scoped'}, so its number is made only as its row is inserted. Read it from the inserted row.`,
  );
}

/** A user's own generator knows nothing of the column. */
function formatNew(field: KeyField, key: Key): unknown {
  const value = field.format(key);
  if (field.max === undefined || BigInt(key) <= field.max) return value;
  throw new KeyflakeError(
    'COUNTER_EXHAUSTED',
    `${field.label} holds keys up to ${field.max}, and its generator made ${key}. Widen the column.`,
  );
}

async function textKeys(field: KeyField, generate: TextGenerator, count: number): Promise<Key[]> {
  const keys = await Promise.all(Array.from({ length: count }, async () => generate()));
  const bad = keys.findIndex((key) => typeof key !== 'string' || key === '');
  if (bad >= 0) throw invalidOption(`What the generator of ${field.label} gave`, keys[bad], 'text');
  return keys;
}
