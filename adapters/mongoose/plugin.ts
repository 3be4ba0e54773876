import mongoose, { type Document, type Query, type Schema } from 'mongoose';
import { KeyflakeError } from '../../src/errors.js';
import { type KeyChoice, type KeySpec, keySpec } from '../kit/key-spec.js';
import { localKey } from '../kit/keyring.js';
import { type MongoKeyOptions, parseIfPlain, toBson } from '../mongodb/collection-keys.js';
import { supportBigInts } from './exact-integers.js';
import { writeIdsAsText } from './json.js';
import { type AnyModel, driver, ModelKeys, modelOf } from './model-keys.js';

export interface KeyflakePluginOptions extends MongoKeyOptions {
  id: KeyChoice;
}

const SCHEMA_TYPES = { integer: 'BigInt', uuid: 'UUID', objectid: 'ObjectId' } as const;
const UPSERTS = ['updateOne', 'updateMany', 'findOneAndUpdate', 'replaceOne', 'findOneAndReplace'] as const;

/** A schema plugin: `schema.plugin(keyflake, { id: 'snowflake' })`. */
export function keyflake(schema: Schema, options?: KeyflakePluginOptions): void {
  const spec = keySpec(options?.id as KeyChoice, 'id');
  const models = new ModelKeys(spec, options ?? {});
  defineId(schema, spec, models);
  if (spec.type === 'integer') supportBigInts(schema);
  writeIdsAsText(schema);

  async function open(model: AnyModel): Promise<void> {
    await (await models.register(model)).open();
  }

  /** For the keys that the default could not make without waiting. */
  function keyLate(document: Document<unknown>): Promise<void> | undefined {
    // An _id that failed to cast is absent too, but its error must stand.
    if (document._id != null || !document.isNew || !Object(document).$isValid('_id')) return undefined;
    return models
      .known(modelOf(document))
      ?.take(1)
      .then(([id]) => void document.set('_id', id));
  }

  // insertMany validates its documents and does not save them. Other keys need no hook, and go faster without.
  if (spec.kind === 'ticket' || spec.kind === 'custom') {
    schema.pre('validate', function () {
      return keyLate(this);
    });
  }
  schema.pre('save', async function () {
    if (this.isNew) await open(modelOf(this) as AnyModel);
    await keyLate(this);
  });
  for (const name of ['insertMany', 'bulkWrite'] as const) {
    schema.pre(name as 'insertMany', function (this: AnyModel) {
      return open(this);
    });
  }
  schema.pre([...UPSERTS], { query: true, document: false }, async function (this: Query<unknown, unknown>) {
    await models.register(this.model);
  });
}

function defineId(schema: Schema, spec: KeySpec, models: ModelKeys): void {
  const type = SCHEMA_TYPES[spec.type];
  const declared = schema.path('_id');
  if (declared && !declared.options.auto && declared.instance !== type) {
    throw new KeyflakeError(
      'KEY_TYPE_MISMATCH',
      `The schema declares _id as ${declared.instance}, which cannot hold a ${spec.kind} key. Declare it as ${type}, or leave it out.`,
    );
  }
  schema.add({
    _id: {
      type,
      set: (value: unknown) => parseIfPlain(driver, spec.type, value),
      default(this: unknown) {
        // Upserts ask for defaults too; the driver's side knows better whether they need an _id.
        if (!(this instanceof mongoose.Document) || !this.isNew) return undefined;
        const key = localKey(spec);
        return key === undefined ? models.known(modelOf(this))?.takeNow() : toBson(driver, spec.type, key);
      },
    },
  });
}
