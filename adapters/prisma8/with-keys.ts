// Makes a Prisma 8 client that has keyflake's extension and middleware.
import { AsyncLocalStorage } from 'node:async_hooks';
import type { Pool, PoolConfig } from 'pg';
import {
  checkKeyOptions,
  createKeys,
  type EntityKeys,
  type EntityTypes,
  invalidOption,
  type KeyChoice,
  type KeyField,
  KeyflakeError,
  type KeyOptions,
  type Keys,
  type PublicConverter,
  publicSpelling,
  releaseWide,
  type SqlSession,
  sqlAccess,
} from '../kit/index.js';
import { postgresStore } from '../stores/index.js';
import { type Contract, checkContract, GENERATORS, readModels, tableIn } from './declare/contract.js';
import { Entities } from './declare/entities.js';
import { AGGREGATES, codecDescriptors, createInstance, IDENTITY } from './read/codecs.js';
import { scrubbingErrors } from './read/errors.js';
import { keysMiddleware, PendingKey } from './write/middleware.js';
import {
  type Binding,
  poolSession,
  sidePool,
  type Transaction,
  transactionSession,
} from './write/sessions.js';

/** The options of `withKeys`. */
export interface Prisma8KeyOptions extends KeyOptions {
  /** As on Prisma 7: "Model" names its id, and "Model.field" any field. Needed for `@onCreate(key())`, and for a ticket's options. */
  models?: Record<string, KeyChoice>;
}

type ModelsOf<Client> = Client extends { orm: infer Schemas } ? Schemas[keyof Schemas] : unknown;
type RowOf<Client, Name> =
  ModelsOf<Client> extends infer Models
    ? Name extends keyof Models
      ? Models[Name] extends { all(): PromiseLike<(infer Row)[]> }
        ? Row
        : never
      : never
    : never;

interface Prisma8Types<Client> extends EntityTypes {
  entity: string;
  row: RowOf<Client, this['given']>;
  path: never;
  brand: this['given'];
  strangers: never;
}

/** The keys of a client. An entity is the name of a model. */
export type Prisma8Keys<Client = unknown> = EntityKeys<Prisma8Types<Client>>;

interface ClientOptions extends Binding {
  contract?: Contract;
  extensions?: object[];
  middleware?: object[];
  poolOptions?: PoolConfig;
}

interface Client {
  transaction(body: (transaction: Transaction) => unknown, options?: unknown): Promise<unknown>;
  connect(binding?: Binding): Promise<unknown>;
  close(): Promise<void>;
}

type KeysOfClient = Keys<string, SqlSession>;

/** By client, and by transaction. */
const handles = releaseWide('prisma8-handles', () => new WeakMap<object, object>());

/** A transaction that the program has asked for, until Prisma reports its beginning. */
const beginning = new AsyncLocalStorage<{ isClaimed: boolean; session?: SqlSession }>();

/**
 * Makes a client whose new rows get their keys, and whose public columns hold public ids.
 *
 * @example
 * const db = withKeys(postgres, { contract, url }, { publicIds: { secret } });
 */
export function withKeys<Options extends object, Db>(
  open: (options: Options) => Db,
  options: Options,
  keyOptions?: Prisma8KeyOptions,
): Db {
  const given = (typeof open === 'function' ? options : {}) as ClientOptions;
  checkContract(given?.contract);
  const checked = checkKeyOptions(keyOptions, 'withKeys()', ['models']);

  const converters = new Map<string, PublicConverter>();
  function converterOf(publicName: string): PublicConverter {
    const fieldOf = () => {
      const { model, column } = entities.publicKeys.get(publicName) ?? {};
      return keys.entity(model?.name as string).property(column?.property as string)?.key as KeyField;
    };
    if (!converters.has(publicName)) converters.set(publicName, publicSpelling(fieldOf));
    return converters.get(publicName) as PublicConverter;
  }

  const ownPools: Pool[] = [];
  let pool: Pool | undefined;
  function ownPool(): Pool {
    if (pool) return pool;
    pool = sidePool(given);
    ownPools.push(pool);
    return pool;
  }
  const entities = new Entities(readModels(given.contract), checked.models ?? {}, converterOf);
  const keys: KeysOfClient = createKeys<string, SqlSession>(
    {
      client: entities,
      isClient: (other) => other === db,
      entities: () => entities.models.keys(),
      describe: (name) => entities.describe(name),
      find: (name) => entities.find(name).name,
      toStored(name, property, value) {
        const { publicName } = entities.find(name).columns.find((each) => each.property === property) ?? {};
        return publicName === undefined ? value : converterOf(publicName).unwrap(value);
      },
      store: async () => postgresStore(ownPool()),
      access: (session = poolSession(ownPool)) => sqlAccess(session),
    },
    checked,
  );
  checkKeys(given.contract, entities, keys, checked);

  const middleware = keysMiddleware({ keys, entities, converterOf, claimTransaction });
  const bindingFor = (binding: Binding) =>
    entities.publicKeys.size > 0 ? scrubbingErrors(binding, given.poolOptions, ownPools) : binding;
  const inner = open({
    ...options,
    ...bindingFor(given),
    extensions: [...(given.extensions ?? []), runtimeExtension(converterOf)],
    middleware: [middleware, ...(given.middleware ?? [])],
  }) as Client;
  const db: Client = {
    ...inner,
    connect: (binding) => inner.connect(binding && bindingFor(binding)),
    async transaction(body, settings) {
      await keys.beforeTransaction();
      return watched(keys, {}, body, (run) => inner.transaction(run, settings));
    },
    async close() {
      await inner.close();
      await keys.close();
      await Promise.all(ownPools.splice(0).map((each) => each.end()));
    },
  };
  handles.set(db, keys.handle);
  return db as Db;
}

/** The keys of a client from `withKeys`, or of one of its transactions. */
export function keysOf<Db extends object>(client: Db): Prisma8Keys<Db> {
  const handle = handles.get(client);
  if (handle) return handle as Prisma8Keys<Db>;
  throw invalidOption(
    'The client',
    client,
    'the result of withKeys(postgres, …); for Prisma 6 or 7, import keysOf from "keyflake/prisma"',
  );
}

function runtimeExtension(converterOf: (publicName: string) => PublicConverter): object {
  const descriptors = codecDescriptors(converterOf);
  return {
    ...IDENTITY,
    create: createInstance,
    types: { aggregateDescriptors: AGGREGATES, codecTypes: { codecDescriptors: descriptors } },
    codecs: () => descriptors,
    mutationDefaultGenerators: () =>
      Object.keys(GENERATORS).map((id) => ({ id, stability: 'field', generate: () => new PendingKey() })),
  };
}

/** Gives the middleware a way into a transaction, which Prisma does not. `identity` stands for the outermost one. */
function watched(
  keys: KeysOfClient,
  identity: object,
  body: (transaction: Transaction) => unknown,
  begin: (run: (transaction: Transaction) => unknown) => Promise<unknown>,
): Promise<unknown> {
  const request: NonNullable<ReturnType<typeof beginning.getStore>> = { isClaimed: false };
  return beginning.run(request, () =>
    begin((transaction) => {
      request.session = transactionSession(transaction, identity);
      const nest: Transaction['transaction'] = (inner) =>
        watched(keys, identity, inner, (run) => transaction.transaction(run));
      const outer: Transaction = Object.create(transaction, { transaction: { value: nest } });
      handles.set(outer, keys.handleOn(request.session));
      return body(outer);
    }),
  );
}

function claimTransaction() {
  const request = beginning.getStore();
  if (!request || request.isClaimed) return undefined;
  request.isClaimed = true;
  return () => request.session;
}

function checkKeys(
  contract: Contract,
  entities: Entities,
  keys: KeysOfClient,
  { publicIds }: KeyOptions,
): void {
  const fields = [...entities.models.keys()].flatMap((name) => keys.entity(name).ownKeys);
  const gapless = fields.find(
    ({ isGapless, facts }) => isGapless && !tableIn(contract, facts.schema as string, 'keyflake_gapless'),
  );
  if (gapless)
    throw new KeyflakeError(
      'NOT_SET_UP',
      `${gapless.label} takes gapless numbers, and "db update" would drop their counters. Add this to the contract, beside that model:\nmodel KeyflakeGapless {\n  name String @id\n  last_ticket BigInt\n  @@map("keyflake_gapless")\n}`,
    );
  for (const [path, target] of Object.entries(publicIds?.references ?? {})) {
    const [model = '', property = ''] = path.split('.');
    const key =
      target &&
      keys.entity(entities.find(target).name).ownKeys.find(({ facts, spec }) => facts.isId && spec.isPublic);
    const { key: own, type = '' } = keys.entity(model).property(property) ?? {};
    if (key && !own && !type.startsWith('json'))
      throw new KeyflakeError(
        'KEY_TYPE_MISMATCH',
        `${path} holds a public key, and would show it raw. In place of its entry in references, give it the type keyflake.${key.spec.publicName}().`,
      );
  }
}
