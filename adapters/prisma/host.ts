// Joins one Prisma client to the kit.
import { createKeys, type KeyField, type Keys, onceFor, sqlAccess } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { chosenKeys, lookUp } from './declare/chosen-keys.js';
import { describeModel } from './declare/entities.js';
import { checkGenerated, HiddenFields } from './declare/public-set-up.js';
import { type Model, readSchema } from './declare/schema.js';
import { baseOf, type Call, type Data, partsOf, type RawClient } from './patches/internals.js';
import { notingFailures, rawSession } from './raw-session.js';
import { checkGivenKeys } from './read/given-keys.js';
import { refuseRoundedJoins } from './read/relation-joins.js';
import { storeOpener } from './store.js';
import type { KeyflakeOptions } from './types.js';
import { writeWithKeys } from './write/insert.js';
import { isAbsent } from './write/new-rows.js';

const WRITES = new Set(['create', 'createMany', 'createManyAndReturn', 'upsert', 'update']);
const DIALECTS: Record<string, SqlDialect> = { mysql: 'mysql', postgresql: 'postgres', sqlite: 'sqlite' };

/** The keys of one use of the extension, with the client to extend and what to run each call through. */
export function clientKeys(client: RawClient, options: KeyflakeOptions) {
  const { models, schemaText, provider = '', defaultSchema, base, hasOneConnection } = partsOf(client);
  const { adapter, store } = options;
  const schema = onceFor(base, 'prisma-schema', () => readSchema(models, schemaText));
  checkGenerated(client, options);
  const specs = chosenKeys(schema, options.models ?? {});
  const hidden = new HiddenFields(options.publicColumns, (name) => keys.entity(name));
  // Any other provider, such as CockroachDB, gets the plainest SQL, and its catalog is not read.
  const dialect = DIALECTS[provider] ?? 'sqlite';
  const keys: Keys<string, Call> = createKeys<string, Call>(
    {
      client: base,
      database: adapter,
      needsExactDriver: provider === 'sqlite',
      isClient: (other) => baseOf(other) === base,
      entities: () => schema.keys(),
      describe: (name) => describeModel(schema.get(name) as Model, specs, hidden, defaultSchema),
      toStored: (name, property, value) => hidden.toStored(name, property, value),
      find: (name) => lookUp(schema, `${name}`, 'The model').name,
      // The client connects first, since an adapter may give its pool to only one caller.
      store: () => base.$connect().then(storeOpener(adapter)),
      access(call) {
        const access = sqlAccess(rawSession(client, dialect, call, hasOneConnection));
        return provider in DIALECTS ? access : Object.assign(access, { readColumn: async () => undefined });
      },
    },
    options,
  );
  const fields = [...schema.keys()].flatMap((name) => [...keys.entity(name).keys.values()]);
  if (!store && fields.some((field) => field.needsStore)) storeOpener(adapter);
  refuseRoundedJoins(
    client,
    [...schema.keys()].flatMap((name) => keys.entity(name).ownKeys),
  );
  hidden.install(client, schema, options.publicIds?.references);

  const hasPlainKeys = fields.some(({ spec }) => !spec.isPublic);

  function run(call: Call): Promise<unknown> {
    const model = schema.get(call.model);
    if (!model) return call.query(call.args);
    const padded = new Set<KeyField>();
    const args = hasPlainKeys ? checkGivenKeys(model, keys.entity(model.name), call, padded) : call.args;
    // In a table that has not been padded yet, a padded id would find nothing.
    const checks = [...padded].flatMap((field) => keys.checkTable(field, call) ?? []);
    return checks.length > 0 ? Promise.all(checks).then(() => send(call, args)) : send(call, args);
  }

  function send(call: Call, args: Data): Promise<unknown> {
    const entity = keys.entity(call.model);
    if (!WRITES.has(call.operation)) return call.query(args);
    // Prisma allows this where every field has a default.
    if (call.operation === 'create' && entity.keys.size > 0 && isAbsent(args.data)) args.data = {};
    return writeWithKeys({ client, schema, keys, hidden }, call, args);
  }

  const mustKnowFailures = dialect === 'mysql' && fields.some((field) => field.isGapless);
  return { keys, run, client: mustKnowFailures ? notingFailures(client) : client };
}
