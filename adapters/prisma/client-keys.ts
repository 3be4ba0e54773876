import {
  invalidOption,
  type KeyField,
  Keyring,
  keysHandle,
  largestKeySql,
  onceFor,
  type StoredKeys,
} from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { entitiesOf, type PrismaEntity } from './entities.js';
import { checkGivenKeys } from './given-keys.js';
import {
  baseOf,
  type Call,
  type Data,
  partsOf,
  postgresSchemaOf,
  type RawClient,
  transactionClientOf,
} from './internals.js';
import { keyedFields } from './keyed-fields.js';
import { isAbsent, visitNewRows } from './new-rows.js';
import { type Model, readSchema } from './schema.js';
import { storeOpener } from './store.js';
import type { KeyflakeOptions } from './types.js';

const WRITES = new Set(['create', 'createMany', 'createManyAndReturn', 'upsert', 'update']);
const DIALECTS: Record<string, SqlDialect> = { mysql: 'mysql', postgresql: 'postgres' };

/** The keys of one use of the extension. */
export class ClientKeys {
  private readonly schema: Map<string, Model>;
  private readonly entities: Map<string, PrismaEntity>;
  private readonly keyring: Keyring;
  private readonly provider?: string;

  constructor(
    private readonly client: RawClient,
    options: KeyflakeOptions,
  ) {
    const { models, schemaText, provider, defaultSchema, base } = partsOf(client);
    const { adapter, store } = options;
    this.provider = provider;
    this.schema = onceFor(base, 'prisma-schema', () => readSchema(models, schemaText));
    const keys = keyedFields(this.schema, options.models, defaultSchema);
    this.entities = entitiesOf(this.schema, keys);
    const fields = [...keys.values()];
    if (!store && fields.some(({ spec }) => spec.kind === 'snowflake' || spec.kind === 'ticket'))
      storeOpener(adapter);
    const source = {
      owner: base,
      database: adapter,
      home: postgresSchemaOf(adapter),
      isClient: (other: object) => baseOf(other) === base,
      // The client connects first, since an adapter may give its pool to only one caller.
      openStore: () => base.$connect().then(storeOpener(adapter)),
    };
    this.keyring = new Keyring(fields, source, options);
  }

  /** The call's arguments, with a key in each new row. */
  async prepare(call: Call): Promise<Data> {
    const entity = this.entities.get(call.model);
    const args = entity ? checkGivenKeys(entity, call) : call.args;
    if (!WRITES.has(call.operation)) return args;
    // Prisma allows this where every field has a default.
    if (call.operation === 'create' && entity?.keys.size && isAbsent(args.data)) args.data = {};
    const readStored = (field: KeyField) => this.readStored(field, transactionClientOf(this.client, call));
    for (const [field, rows] of this.keylessRows(call, args)) {
      const keys = await this.keyring.take(field, rows.length, readStored);
      rows.forEach((data, index) => {
        data[field.facts.property] = keys[index];
      });
    }
    return args;
  }

  async beforeTransaction(): Promise<void> {
    // SQLite's store is a file of its own, which no transaction can hold up.
    if (this.provider !== 'sqlite') await this.keyring.beforeTransaction((field) => this.readStored(field));
  }

  handle() {
    return keysHandle<string>({
      keyrings: () => [this.keyring],
      readStored: (field) => this.readStored(field),
      entityOf: (name) => {
        const alike = [...this.entities.values()].find(
          (each) => each.name.toLowerCase() === `${name}`.trim().toLowerCase(),
        );
        const entity = this.entities.get(name) ?? alike;
        if (entity) return entity;
        throw invalidOption('The model', name, `one of ${[...this.entities.keys()].join(', ')}`);
      },
    });
  }

  private keylessRows({ model, operation }: Call, args: Data): Map<KeyField, Data[]> {
    const keyless = new Map<KeyField, Data[]>();
    visitNewRows(this.schema, model, operation, args, (name, data) => {
      for (const [property, field] of this.entities.get(name)?.keys ?? []) {
        if (isAbsent(data[property])) (keyless.get(field) ?? keyless.set(field, []).get(field))?.push(data);
      }
    });
    return keyless;
  }

  /** Raw, so that no other extension filters it; inside the caller's transaction, which may hold the last connection. */
  private async readStored(field: KeyField, reader = this.client): Promise<StoredKeys> {
    // Any other provider, such as CockroachDB, gets the plainest SQL.
    const dialect = DIALECTS[this.provider ?? ''] ?? 'sqlite';
    return (await reader.$queryRawUnsafe(largestKeySql(dialect, field)))[0] ?? {};
  }
}
