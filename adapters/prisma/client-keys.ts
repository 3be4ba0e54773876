import {
  invalidOption,
  Keyring,
  keysHandle,
  onceFor,
  type PendingKey,
  sqlAccess,
  type TableAccess,
  writeWithKeys,
} from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { entitiesOf, type PrismaEntity } from './entities.js';
import { checkGivenKeys } from './given-keys.js';
import { baseOf, type Call, type Data, partsOf, postgresSchemaOf, type RawClient } from './internals.js';
import { keyedFields, scopeFields } from './keyed-fields.js';
import { isAbsent, valueIn, visitNewRows } from './new-rows.js';
import { notingFailures, rawSession } from './raw-session.js';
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
  /** The client to extend. */
  readonly client: RawClient;

  constructor(client: RawClient, options: KeyflakeOptions) {
    const { models, schemaText, provider, defaultSchema, base } = partsOf(client);
    const { adapter, store } = options;
    this.provider = provider;
    this.schema = onceFor(base, 'prisma-schema', () => readSchema(models, schemaText));
    const keys = keyedFields(this.schema, options.models, defaultSchema);
    this.entities = entitiesOf(this.schema, keys);
    const fields = [...keys.values()];
    if (!store && fields.some((field) => field.needsStore)) storeOpener(adapter);
    const source = {
      owner: base,
      database: adapter,
      home: postgresSchemaOf(adapter),
      isClient: (other: object) => baseOf(other) === base,
      // The client connects first, since an adapter may give its pool to only one caller.
      openStore: () => base.$connect().then(storeOpener(adapter)),
    };
    this.keyring = new Keyring(fields, source, options);
    this.client =
      provider === 'mysql' && fields.some((field) => field.isGapless) ? notingFailures(client) : client;
  }

  /** Runs the call, with a key in each new row. */
  async run(call: Call): Promise<unknown> {
    const entity = this.entities.get(call.model);
    const args = entity ? checkGivenKeys(entity, call) : call.args;
    if (!WRITES.has(call.operation)) return call.query(args);
    // Prisma allows this where every field has a default.
    if (call.operation === 'create' && entity?.keys.size && isAbsent(args.data)) args.data = {};
    const places = this.keylessPlaces(call, args);
    return writeWithKeys(places, this.access(call), (keys) => {
      places.forEach(({ data, field }, index) => {
        data[field.facts.property] = keys[index];
      });
      return call.query(args);
    });
  }

  async beforeTransaction(): Promise<void> {
    // SQLite's store is a file of its own, which no transaction can hold up.
    if (this.provider !== 'sqlite') await this.keyring.beforeTransaction(this.access());
  }

  handle() {
    return keysHandle<string>({
      keyrings: () => [this.keyring],
      access: this.access(),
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

  private keylessPlaces({ model, operation }: Call, args: Data) {
    const places: (PendingKey & { data: Data })[] = [];
    const { keyring, schema } = this;
    visitNewRows(schema, model, operation, args, (name, data, mayBeSkipped) => {
      for (const [property, field] of this.entities.get(name)?.keys ?? []) {
        const hasValue = !isAbsent(data[property]);
        field.checkGapless({ hasValue, mayBeSkipped });
        if (hasValue) continue;
        const scope = field.needsRow ? scopeFields(schema.get(name) as Model, field.spec) : [];
        places.push({ keyring, field, data, scope: scope.map((each) => valueIn(data, each)) });
      }
    });
    return places;
  }

  private access(call?: Call): TableAccess {
    // Any other provider, such as CockroachDB, gets the plainest SQL.
    return sqlAccess(rawSession(this.client, DIALECTS[this.provider ?? ''] ?? 'sqlite', call));
  }
}
