// Joins an adapter's description of its library to the sources of keys and to public ids.
import { invalidOption } from '../../src/input/options.js';
import { checkSchema } from '../public-ids/check-schema.js';
import type { MapOperator } from '../public-ids/from-public.js';
import { PublicSchema } from '../public-ids/schema.js';
import { useSettings } from '../public-ids/settings.js';
import type { KeyedEntity } from './entities/entity.js';
import { EntityGraph, type EntityInfo } from './entities/graph.js';
import { createHandle } from './handle.js';
import type { KeyField } from './keys/field.js';
import type { KeyOptions } from './options.js';
import { type ClientInfo, closeBackends } from './sources/backend.js';
import { requireDefault } from './sources/in-database.js';
import { beforeTransaction, onePerSource, Supply } from './supply.js';
import type { TableAccess } from './table-access.js';
import {
  doubting,
  fillAndWrite,
  fillAndWriteNow,
  type Need,
  type Needs,
  type RowValues,
  setKey,
} from './write.js';

/** All that an adapter says of its library. A `Name` stands for an entity: a table's name, a model, any object. */
export interface Host<Name, Connection = undefined> extends ClientInfo {
  /** The entities that `ready` and `beforeTransaction` get keys ready for. */
  entities(): Iterable<Name>;
  /** Whether the program may have other entities than these, under the same options. */
  isPartial?: boolean;
  /** Called once for each entity. */
  describe(name: Name): EntityInfo<Name>;
  /** The entity that a user means by what they gave to the handle. Throws if there is none. */
  find?(given: unknown): Name;
  /** The entity that an object is a row of, if its class says so. */
  entityOfRow?(row: object): Name | undefined;
  /** A value of the scope that `next` is given, as the database would be. Default: as it is. */
  toStored?(name: Name, property: string, value: unknown): unknown;
  /** The user's tables, through the connection of a write or, with none, outside any transaction. */
  access(on?: Connection): TableAccess;
  /** Waits until the client can be used. */
  open?(): Promise<unknown>;
  /** For `fromPublic`, in a library whose filters hold objects of its own. */
  mapOperator?: MapOperator;
}

/** A row that is about to be inserted. */
export interface NewRow<Name> extends RowValues {
  entity: Name;
  /** The one key to consider. Default: all of the entity's. */
  only?: string;
  /** The write may insert nothing, as an upsert does. */
  mayBeSkipped?: boolean;
}

export interface Keys<Name, Connection = undefined> {
  /** Gives each row the keys that it lacks, then runs `write`. */
  insert<T>(rows: NewRow<Name>[], on: Connection | undefined, write: () => PromiseLike<T> | T): Promise<T>;
  /** The same for a synchronous write. Undefined, with nothing written, if a key needs the database. */
  insertNow<T>(rows: NewRow<Name>[], on: Connection | undefined, write: () => T): { result: T } | undefined;
  /** Tells the counters of the tickets that rows were stored with, where the adapter could not ask beforehand. */
  follow(rows: NewRow<Name>[], on?: Connection): Promise<void>;
  /** For a hook that cannot wait, and does not write itself: false if a key needs the database. */
  tryFill(rows: NewRow<Name>[]): boolean;
  /** Checks the table of a key, as its first insert does. Undefined if there is nothing to wait for. */
  checkTable(field: KeyField, on?: Connection): Promise<unknown> | undefined;
  /** To be awaited before a statement that leaves `inDatabase` keys to the database. */
  requireDefaults(fields: KeyField[], on?: Connection): Promise<void>;
  /** Takes the lease, so that `tryFill` has snowflakes. */
  lease(): Promise<void>;
  /** To be awaited before BEGIN is sent. Never fails. */
  beforeTransaction(on?: Connection): Promise<void>;
  /** Checks the declarations of public ids, as set-up does. For a library that lists its entities later. */
  checkPublicIds(): void;
  /** An entity's keys and references, for converting its values. */
  entity(name: Name): KeyedEntity;
  /** What `keysOf` returns. */
  handle: ReturnType<typeof createHandle<unknown>>;
  /** The same, reading through a given connection. */
  handleOn(on: Connection): ReturnType<typeof createHandle<unknown>>;
  /** Gives back the leases of the client. Its next key takes a new one. */
  close(): Promise<void>;
}

/** The keys of one client. `options` are the user's, after `checkKeyOptions`. */
export function createKeys<Name, Connection = undefined>(
  host: Host<Name, Connection>,
  options?: KeyOptions,
): Keys<Name, Connection> {
  const lacking = (['entities', 'describe', 'store', 'access'] as const).find(
    (name) => typeof host?.[name] !== 'function',
  );
  if (lacking) throw invalidOption(`The host's ${lacking}`, host?.[lacking], 'a function');
  if (Object(host.client) !== host.client) throw invalidOption("The host's client", host.client, 'an object');

  const supplyByField = new WeakMap<KeyField, Supply>();
  const supplyOf = (field: KeyField) => supplyByField.get(field) as Supply;
  const graph = new EntityGraph<Name>(
    (name) => host.describe(name),
    (field, own = options) => {
      useSettings(field, own?.publicIds);
      if (!field.spec.isExisting) supplyByField.set(field, new Supply(field, host, own ?? {}));
    },
  );
  const fields = () => [...host.entities()].flatMap((name) => [...graph.get(name).keys.values()]);
  const supplies = () => fields().map(supplyOf);

  function suppliesFor({ entity, only }: NewRow<Name>): Supply[] {
    const { keys } = graph.get(entity);
    const field = keys.get(only as string);
    return field ? [supplyOf(field)] : [...keys.values()].map(supplyOf);
  }

  /** The usual insert is of one row with one key, which is in hand. It is spared the grouping and the waiting. */
  function tryFillOne(rows: NewRow<Name>[]): Supply | undefined {
    const row = rows[0] as NewRow<Name>;
    const wanted = rows.length === 1 && !row.mayBeSkipped ? suppliesFor(row) : [];
    if (wanted.length !== 1) return undefined;
    const supply = wanted[0] as Supply;
    const { field } = supply;
    if (!field.needsKey(row.get(field.facts.property))) return field.followsGivenKeys ? undefined : supply;
    const key = supply.tryTake();
    if (key === undefined) return undefined;
    setKey(field, row, key);
    return supply;
  }

  function needsOf(rows: NewRow<Name>[]): Needs {
    const needs: Needs = new Map();
    let latest: NewRow<Name> | undefined;
    let wanted: Supply[] = [];
    for (const row of rows) {
      // The rows of a bulk insert are alike, and are looked up once.
      if (!latest || row.entity !== latest.entity || row.only !== latest.only) wanted = suppliesFor(row);
      latest = row;
      for (const supply of wanted) addNeed(needs, supply, row);
    }
    return needs;
  }

  function insertNow<T>(rows: NewRow<Name>[], on: Connection | undefined, write: () => T) {
    const supply = tryFillOne(rows);
    if (!supply) return fillAndWriteNow(needsOf(rows), host.access(on), write);
    try {
      return { result: write() };
    } catch (error) {
      throw doubting([supply], error);
    }
  }

  const withDefault = new WeakSet<KeyField>();

  const find = (given: unknown) => (host.find ? host.find(given) : (given as Name));
  const schema = new PublicSchema(
    {
      all: () => [...host.entities()].map((name) => graph.get(name)),
      find: (given) => graph.get(find(given)),
      ofRow(row) {
        const name = host.entityOfRow?.(row);
        return name === undefined ? undefined : graph.get(name);
      },
      isPartial: Boolean(host.isPartial),
    },
    options?.publicIds,
  );
  const handleOn = (on?: Connection) =>
    createHandle({
      schema,
      supplies,
      supplyOf,
      toStored: (given, property, value) =>
        host.toStored ? host.toStored(find(given), property, value) : value,
      access: () => host.access(on),
      mapOperator: host.mapOperator,
      open: async () => host.open?.(),
    });

  // A mistake in a key shows at set-up, and not at the first insert.
  checkSchema(schema);
  return {
    // Not async, which would add turns of the promise queue to every small statement.
    insert(rows, on, write) {
      let supply: Supply | undefined;
      try {
        supply = tryFillOne(rows);
        if (!supply) return fillAndWrite(needsOf(rows), host.access(on), write);
        const writing = Promise.resolve(write());
        if (supply.field.followsGivenKeys) writing.catch(() => supply?.source.doubt?.());
        return writing;
      } catch (error) {
        return Promise.reject(doubting(supply ? [supply] : [], error));
      }
    },
    insertNow,
    follow(rows, on) {
      const needs: Needs = new Map();
      for (const row of rows) for (const supply of suppliesFor(row)) needOf(needs, supply).given.push(row);
      return fillAndWrite(needs, host.access(on), () => {});
    },
    tryFill: (rows) => insertNow(rows, undefined, () => {}) !== undefined,
    checkPublicIds: () => checkSchema(schema),
    checkTable: (field, on) => supplyByField.get(field)?.checkTable(() => host.access(on)),
    async requireDefaults(fields, on) {
      for (const field of fields) {
        if (!withDefault.has(field)) await requireDefault(field, host.access(on));
        withDefault.add(field);
      }
    },
    async lease() {
      const snowflakes = supplies().filter(({ field }) => field.spec.kind === 'snowflake');
      for (const supply of onePerSource(snowflakes)) await supply.ready(host.access(), true);
    },
    beforeTransaction: async (on) => beforeTransaction(supplies(), host.access(on)),
    entity: (name) => graph.get(name),
    handle: handleOn(),
    handleOn,
    close: () => closeBackends(host.client),
  };
}

function needOf(needs: Needs, supply: Supply): Need {
  const need = needs.get(supply) ?? { keyless: [], given: [] };
  needs.set(supply, need);
  return need;
}

function addNeed<Name>(needs: Needs, supply: Supply, row: NewRow<Name>): void {
  const { field } = supply;
  const value = row.get(field.facts.property);
  const isKeyless = field.needsKey(value, row.mayBeSkipped);
  if (!isKeyless && (value === null || !field.followsGivenKeys)) return;
  const need = needOf(needs, supply);
  (isKeyless ? need.keyless : need.given).push(row);
  need.mayBeSkipped ||= isKeyless && row.mayBeSkipped;
}
