// The names that release 1.1.0 gave to adapters, on top of the parts of `createKeys`.
import type { KeyedEntity } from './entities/entity.js';
import type { KeyMapping } from './entities/map-keys.js';
import { addTo } from './groups.js';
import { createHandle, statusOf, takeAhead } from './handle.js';
import type { KeyField } from './keys/field.js';
import type { KeyOptions } from './options.js';
import { backendOf, type ClientInfo, closeBackends } from './sources/backend.js';
import { beforeTransaction, Supply } from './supply.js';
import type { TableAccess } from './table-access.js';
import { fill, fillAndWrite, type Keyless, transactionFor, tryFill } from './write.js';

/** @deprecated Use `Host`. */
export interface KeyringSource extends Omit<ClientInfo, 'client' | 'store'> {
  owner: object;
  openStore: ClientInfo['store'];
}

/** @deprecated Use `NewRow`. */
export interface PendingKey {
  keyring: Keyring;
  field: KeyField;
  scope: unknown[];
}

/** @deprecated Use `createKeys().insert`. */
export interface RowKeys<Value = unknown> {
  keys: Value[];
  giveBack(): Promise<void>;
}

/** @deprecated Use `Host`. */
export interface HandleSource<Name> {
  keyrings(): Keyring[];
  entityOf(name: Name): KeyedEntity;
  access: TableAccess;
  mapOperator?: KeyMapping['mapOperator'];
  open?(): Promise<unknown>;
}

/** @deprecated Use `createKeys`. */
export class Keyring {
  static closeAll = closeBackends;
  readonly sharedState: object;
  readonly close: () => Promise<void>;
  /** Also for a field that was not listed. */
  readonly supplyOf: (field: KeyField) => Supply;
  readonly #options: KeyOptions;

  constructor(
    readonly fields: KeyField[],
    source: KeyringSource,
    options: KeyOptions,
  ) {
    const info = { ...source, client: source.owner, store: () => source.openStore() };
    const backend = backendOf(info, options);
    const supplies = new WeakMap<KeyField, Supply>();
    this.supplyOf = (field) =>
      supplies.get(field) ?? (supplies.set(field, new Supply(field, info, options)).get(field) as Supply);
    this.sharedState = backend;
    this.close = () => backend.close();
    this.#options = options;
    fields.forEach(this.supplyOf);
  }

  get options(): KeyOptions {
    return this.#options;
  }

  take(field: KeyField, count: number, access: TableAccess): Promise<unknown[]> {
    return takeAhead(this.supplyOf(field), count, access);
  }

  async takeForRows<Row>(
    field: KeyField,
    rows: Row[],
    scopeOf: (row: Row) => unknown[],
    access: TableAccess,
  ): Promise<RowKeys> {
    const { keys, keyless } = collect(
      rows.map((row) => ({ keyring: this, field, scope: field.needsRow ? scopeOf(row) : [] })),
    );
    const transaction = transactionFor(keyless, access);
    const giveBack = async () => transaction?.inTurn(() => transaction.giveBack());
    const take = () => fill(keyless, { access, transaction });
    await (transaction?.inTurn(take) ?? take()).catch((error) =>
      giveBack().then(() => Promise.reject(error)),
    );
    return { keys, giveBack };
  }

  takeNow(field: KeyField): unknown {
    return field.spec.kind === 'ticket' ? undefined : this.takeInHand(field, 1, false)?.[0];
  }

  takeInHand(field: KeyField, count: number, couldWait: boolean): unknown[] | undefined {
    return this.supplyOf(field)
      .tryTake(count, couldWait)
      ?.map((key) => field.format(key));
  }

  async ready(access: TableAccess): Promise<void> {
    for (const field of this.fields) await this.supplyOf(field).ready(access);
  }

  beforeTransaction(access: TableAccess): Promise<void> {
    return beforeTransaction(this.fields.map(this.supplyOf), access);
  }

  status() {
    return statusOf(this.fields.map(this.supplyOf));
  }
}

/** @deprecated Use `createKeys().insert`. */
export function writeWithKeys<T>(
  places: PendingKey[],
  access: TableAccess,
  write: (keys: unknown[]) => PromiseLike<T> | T,
): Promise<T> {
  const { keys, keyless } = collect(places);
  return fillAndWrite(keyless, access, () => write(keys));
}

/** @deprecated Use `createKeys().tryFill`. */
export function keysInHand(places: PendingKey[], couldWait: boolean): unknown[] | undefined {
  const { keys, keyless } = collect(places);
  return tryFill(keyless, couldWait) ? keys : undefined;
}

/** @deprecated Use `createKeys().handle`. */
export function keysHandle<Name>(source: HandleSource<Name>) {
  return createHandle<Name>({
    supplies: () => source.keyrings().flatMap(({ fields, supplyOf }) => fields.map(supplyOf)),
    supplyOf: (field) =>
      (source.keyrings().find(({ fields }) => fields.includes(field)) as Keyring).supplyOf(field),
    entityOf: (name) => source.entityOf(name),
    publicIds: () => source.keyrings().find(({ options }) => options.publicIds)?.options.publicIds,
    access: () => source.access,
    mapOperator: source.mapOperator,
    open: async () => source.open?.(),
  });
}

/** Rows that put their keys into one list, in the order of the places. */
function collect(places: PendingKey[]) {
  const keys: unknown[] = [];
  const keyless: Keyless = new Map();
  places.forEach(({ keyring, field, scope }, at) => {
    const set = (_: string, key: unknown) => {
      keys[at] = key;
    };
    addTo(keyless, keyring.supplyOf(field), { get: (name) => scope[field.scope.indexOf(name)], set });
  });
  return { keys, keyless };
}
