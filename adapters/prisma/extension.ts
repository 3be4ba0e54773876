import { invalidOption } from '../../src/input/options.js';
import { processWide } from '../../src/process-wide.js';
import { warnOfSharedTables } from '../kit/authority.js';
import type { KeyChoice } from '../kit/key-spec.js';
import { type Key, parseKey } from '../kit/key-value.js';
import { closeKeyrings, type KeyOptions, keyringOf } from '../kit/keyring.js';
import { largestKeySql, type StoredKeys } from '../kit/largest-key.js';
import { wrapMethod } from '../kit/wrap-method.js';
import { type DriverAdapter, postgresSchemaOf } from './driver-adapter.js';
import { fieldValue, type KeyedField, keyedFields } from './keyed-fields.js';
import { type Data, isAbsent, visitNewRows } from './new-rows.js';
import { missingInternal, readSchema } from './schema.js';
import { storeOpener } from './store.js';

type PathsOf<Delegate> = Delegate extends {
  [tag: symbol]: { types: { payload: { name: infer Name extends string; scalars: infer Fields } } };
}
  ? Name | `${Name}.${keyof Fields & string}`
  : never;

/** "Model" and "Model.field" for a generated client; any text where the client's type is unknown. */
type Paths<Client> = { [Name in keyof Client & string]: PathsOf<Client[Name]> }[keyof Client & string];
type KnownPaths<Client> = [Paths<Client>] extends [never] ? string : Paths<Client>;

export interface KeyflakeOptions<Client = unknown> extends KeyOptions {
  /** The client's driver adapter. Snowflakes and tickets need it, or a `store`. */
  adapter?: DriverAdapter;
  /** "Model" keys the @id field, "Model.field" any field. `false` exempts a model from `$allModels`. */
  models: { [Path in KnownPaths<Client> | '$allModels']?: KeyChoice | false };
}

interface RawClient {
  $extends(extension: object): unknown;
  $connect(): Promise<void>;
  $disconnect(): Promise<void>;
  $queryRawUnsafe(sql: string): Promise<StoredKeys[]>;
  $transaction(...args: unknown[]): Promise<unknown>;
  _originalClient: RawClient;
  _createItxClient?(transaction: object): RawClient;
  _engineConfig: { activeProvider?: string; adapter?: unknown };
}

interface Call {
  model: string;
  operation: string;
  args: Data;
  query(args: Data): Promise<unknown>;
  __internalParams?: { transaction?: { kind: string } };
}

const WRITES = ['create', 'createMany', 'createManyAndReturn', 'upsert', 'update'];

/** A client extension that gives each new row its keys: `client.$extends(keyflake({ adapter, models }))`. */
export function keyflake<Client>(options: KeyflakeOptions<NoInfer<Client>>): (client: Client) => Client {
  if (typeof options?.models !== 'object')
    throw invalidOption('models', options?.models, 'an object such as { Order: "snowflake" }');
  return (client) => extend(client as RawClient, options as KeyflakeOptions) as Client;
}

function extend(client: RawClient, options: KeyflakeOptions): unknown {
  const schema = readSchema(client);
  const fieldsOf = keyedFields(schema, options.models);
  const targets = [...fieldsOf.values()].flat();
  const needsStore = targets.some(({ spec }) => spec.kind === 'snowflake' || spec.kind === 'ticket');
  if (needsStore && !options.store) storeOpener(options.adapter);
  warnOfSharedTables(targets, postgresSchemaOf(options.adapter), options);
  const base = client._originalClient;
  closeWith(base);
  // The client connects first, since an adapter may give its pool to only one caller.
  const openStore = () => base.$connect().then(storeOpener(options.adapter));
  const keyring = keyringOf({ owner: base._engineConfig, database: options.adapter, openStore }, options);

  async function addKeys(call: Call): Promise<unknown> {
    const keyless = new Map<KeyedField, Data[]>();
    visitNewRows(schema, call.model, call.operation, call.args, (model, data) => {
      for (const keyed of fieldsOf.get(model) ?? []) {
        const given = data[keyed.field.name];
        if (isAbsent(given)) (keyless.get(keyed) ?? keyless.set(keyed, []).get(keyed))?.push(data);
        else if (typeof given === 'number' && given > 0) parseKey(keyed.spec.type, given);
      }
    });
    for (const [keyed, rows] of keyless) {
      const keys = await keyring.take(keyed, rows.length, () => largestKey(client, keyed, call));
      rows.forEach((data, index) => {
        data[keyed.field.name] = fieldValue(keyed, keys[index] as Key);
      });
    }
    return call.query(call.args);
  }

  return client.$extends({
    name: 'keyflake',
    query: { $allModels: Object.fromEntries(WRITES.map((operation) => [operation, addKeys])) },
    client: {
      async $transaction(this: RawClient, ...args: unknown[]) {
        if (base._engineConfig.activeProvider !== 'sqlite')
          await keyring.beforeTransaction(targets, (keyed) => largestKey(base, keyed));
        return client.$transaction.apply(this, args);
      },
    },
  });
}

/** Every extension of a client ends in its `$disconnect`. */
function closeWith(base: RawClient): void {
  const wrapped = processWide('prisma-clients', () => new WeakSet<object>());
  if (wrapped.has(base._engineConfig)) return;
  wrapped.add(base._engineConfig);
  wrapMethod<RawClient>(base, '$disconnect', async (_, args, disconnect) => {
    await closeKeyrings(base._engineConfig);
    return disconnect(...args);
  });
}

/** Raw, so that no other extension filters it; inside the caller's transaction, which may hold the last connection. */
async function largestKey(client: RawClient, { model, field }: KeyedField, call?: Call): Promise<StoredKeys> {
  const transaction = call?.__internalParams?.transaction;
  const reader = transaction?.kind === 'itx' ? client._createItxClient?.(transaction) : client;
  if (!reader) throw missingInternal('_createItxClient');
  const { activeProvider = '', adapter } = client._engineConfig;
  // Any other provider, such as CockroachDB, gets the plainest SQL.
  const dialect = ({ mysql: 'mysql', postgresql: 'postgres' } as const)[activeProvider] ?? 'sqlite';
  const table = [model.schema ?? postgresSchemaOf(adapter), model.table];
  return (await reader.$queryRawUnsafe(largestKeySql(dialect, table, field.column)))[0] ?? {};
}
