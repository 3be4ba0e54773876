// Joins an adapter's description of its library to the sources of keys and to public ids.
import { invalidOption } from '../../src/input/options.js';
import { checkSchema } from '../public-ids/check-schema.js';
import { PublicSchema } from '../public-ids/schema.js';
import { useSettings } from '../public-ids/settings.js';
import { KeyField } from './declare/field.js';
import { EntityGraph } from './declare/graph.js';
import { createHandle } from './handle/handle.js';
import type { Host, Keys } from './host.js';
import type { KeyOptions } from './options.js';
import { closeStoresOf } from './sources/client-store.js';
import { GeneratedField, onePerSource } from './sources/generated-field.js';
import { requireDefault } from './sources/in-database.js';
import { type Batch, Batches, type NewRow } from './write/batches.js';
import { fillAndWrite, fillAndWriteNow } from './write/write.js';

/**
 * The keys of one client, for the author of an adapter. `options` are the user's, after `checkKeyOptions`.
 *
 * @example
 * const keys = createKeys({ client, entities, describe, store, access }, options);
 * await keys.insert(rows, connection, () => sendTheInsert());
 */
export function createKeys<Name, Connection = undefined>(
  host: Host<Name, Connection>,
  options?: KeyOptions,
): Keys<Name, Connection> {
  checkHost(host);
  const graph = new EntityGraph<Name>(
    (name) => host.describe(name),
    (spec, facts, own = options ?? {}) => {
      const field = spec.isExisting ? new KeyField(spec, facts) : new GeneratedField(spec, facts, host, own);
      useSettings(field, own.publicIds);
      return field;
    },
  );
  const keysOf = (name: Name) => graph.get(name).keys as ReadonlyMap<string, GeneratedField>;
  const allFields = () => [...host.entities()].flatMap((name) => [...keysOf(name).values()]);
  const accessOn = (on?: Connection) => () => host.access(on);

  function fieldsOf({ entity, only }: NewRow<Name>): GeneratedField[] {
    const keys = keysOf(entity);
    const field = keys.get(only as string);
    return field ? [field] : [...keys.values()];
  }

  function batchesOf(rows: NewRow<Name>[]): Batch[] {
    const batches = new Batches();
    let latest: NewRow<Name> | undefined;
    let fields: GeneratedField[] = [];
    for (const row of rows) {
      // The rows of a bulk insert are alike, and are looked up once.
      if (!latest || row.entity !== latest.entity || row.only !== latest.only) fields = fieldsOf(row);
      latest = row;
      for (const field of fields) batches.add(field, row);
    }
    return batches.inOrder();
  }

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
  // A mistake in a key shows at set-up, and not at the first insert.
  checkSchema(schema);

  const handleOn = (on?: Connection) =>
    createHandle({
      schema,
      allFields,
      toStored: (given, property, value) =>
        host.toStored ? host.toStored(find(given), property, value) : value,
      access: accessOn(on),
      mapOperator: host.mapOperator,
      open: async () => host.open?.(),
    });
  const fieldsWithDefault = new WeakSet<KeyField>();

  return {
    // Not async, which would add three turns of the promise queue to every statement.
    insert(rows, on, write) {
      try {
        return fillAndWrite(batchesOf(rows), accessOn(on), write);
      } catch (error) {
        return Promise.reject(error);
      }
    },
    insertNow: (rows, on, write) => fillAndWriteNow(batchesOf(rows), accessOn(on), write),
    tryFill: (rows) => fillAndWriteNow(batchesOf(rows), accessOn(), () => {}) !== undefined,
    async follow(rows, on) {
      const batches = new Batches();
      for (const row of rows) for (const field of fieldsOf(row)) batches.addGiven(field, row);
      await fillAndWrite(batches.inOrder(), accessOn(on), () => {});
    },
    checkPublicIds: () => checkSchema(schema),
    checkTable: (field, on) => (field instanceof GeneratedField ? field.checkTable(accessOn(on)) : undefined),
    async requireDefaults(fields, on) {
      for (const field of fields) {
        if (!fieldsWithDefault.has(field)) await requireDefault(field, host.access(on));
        fieldsWithDefault.add(field);
      }
    },
    async lease() {
      const snowflakes = allFields().filter(({ spec }) => spec.kind === 'snowflake');
      for (const field of onePerSource(snowflakes)) await field.ready(host.access(), true);
    },
    connectEarly() {
      // The insert meets the same failure, and reports it.
      for (const { source } of onePerSource(allFields())) source.connect?.().catch(() => {});
    },
    async beforeTransaction(on) {
      for (const field of onePerSource(allFields())) await field.beforeTransaction(host.access(on));
    },
    entity: (name) => graph.get(name),
    handle: handleOn(),
    handleOn,
    close: () => closeStoresOf(host.client),
  };
}

function checkHost<Name, Connection>(host: Host<Name, Connection>): void {
  for (const name of ['entities', 'describe', 'store', 'access'] as const) {
    if (typeof host?.[name] !== 'function')
      throw invalidOption(`The host's ${name}`, host?.[name], 'a function');
  }
  if (Object(host.client) !== host.client) throw invalidOption("The host's client", host.client, 'an object');
}
