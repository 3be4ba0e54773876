// The schema plugin, which declares each key's path.
import mongoose, { type Schema, type SchemaType } from 'mongoose';
import type { MongoKeyOptions } from '../../documents/index.js';
import { FIELD_OPTIONS, type FieldChoices, specsOf } from '../../documents/index.js';
import {
  checkKeyOptions,
  invalidOption,
  type KeyChoice,
  KeyflakeError,
  type KeySpec,
} from '../../kit/index.js';
import { keysOfModel } from '../host.js';
import { hookMongoose } from '../patches/hooks.js';
import { type AnyModel, forgetSecret, modelOf } from '../patches/internals.js';
import { OWNERS, PATCHES } from '../patches/table.js';
import { writeIdsAsText } from '../read/json.js';
import { type KeyMark, markOptions } from './marks.js';

/** The options of the plugin. */
export interface KeyflakePluginOptions extends MongoKeyOptions, FieldChoices {
  /** Left out, Mongoose's own ObjectIds stay, and `publicIds` hides them. */
  id?: KeyChoice;
}

const NATIVE_TYPES: Record<string, string> = { integer: 'BigInt', uuid: 'UUID', objectid: 'ObjectId' };
const TYPES_OF_FORMS = { bigint: 'BigInt', number: 'Number', string: 'String', padded: 'String' };

/**
 * A schema plugin that gives documents their keys.
 *
 * @example
 * schema.plugin(keyflake, { id: 'snowflake', fields: { number: 'ticket' } });
 */
export function keyflake(schema: Schema, given?: KeyflakePluginOptions): void {
  if (typeof schema?.path !== 'function')
    throw invalidOption('schema', schema, 'a Schema: use schema.plugin(keyflake, { id })');
  PATCHES.check(OWNERS);
  // Mongoose itself reads the last two.
  const options = checkKeyOptions(given, 'The keyflake plugin', [...FIELD_OPTIONS, 'deduplicate', 'tags']);
  for (const [name, spec] of specsOf(options)) {
    if (spec.isExisting) markObjectId(schema, { spec, options });
    else if (name !== '_id' || schema.path('_id') || schema.get('_id') !== false)
      defineKey(schema, name, spec, options);
    // Only a subdocument can do without an _id.
    else
      schema.once('init', (model: AnyModel) => model.schema === schema && defineLate(model, spec, options));
  }
  writeIdsAsText(schema);
  if (options.fields) keepInOverwrite(schema, Object.keys(options.fields));
  forgetSecret(schema, given);
  hookMongoose();
}

/** `overwrite()` keeps the `_id`, and would drop any other key. */
function keepInOverwrite(schema: Schema, names: string[]): void {
  schema.methods.overwrite = function (this: mongoose.Document, given: Record<string, unknown>) {
    const before: unknown[] = names.map((name) => this.get(name));
    mongoose.Document.prototype.overwrite.call(this, given);
    for (const [at, name] of names.entries()) if (this.get(name) === undefined) this.set(name, before[at]);
    return this;
  };
}

function markObjectId(schema: Schema, mark: KeyMark): void {
  const declared: SchemaType | undefined = schema.path('_id');
  if (declared?.instance === 'ObjectId') Object.assign(declared.options, markOptions(mark));
}

function defineLate(model: AnyModel, spec: KeySpec, options: MongoKeyOptions): void {
  defineKey(model.schema, '_id', spec, options);
  model.recompileSchema();
}

function defineKey(schema: Schema, name: string, chosen: KeySpec, options: MongoKeyOptions): void {
  const declared: SchemaType | undefined = schema.path(name);
  const own = declared?.options.auto ? undefined : declared;
  const spec = inDeclaredForm(chosen, own, name);
  const mark: KeyMark = { spec, options };
  schema.add({
    [name]: {
      ...own?.options,
      ...markOptions(mark),
      [schema.get('typeKey') ?? 'type']: spec.as
        ? TYPES_OF_FORMS[spec.as]
        : (NATIVE_TYPES[spec.type] ?? 'String'),
      // A key that needs the database may come after validation.
      required: false,
      default(this: unknown) {
        // Upserts ask for defaults too; the driver's side knows better whether they need a key.
        const model = this instanceof mongoose.Document && this.isNew ? modelOf(this) : undefined;
        return model && keysOfModel(model)?.tryTake(mark);
      },
    },
  });
}

/** A path that is declared as a String or a Number gets its keys in that form. */
function inDeclaredForm(spec: KeySpec, declared: SchemaType | undefined, name: string): KeySpec {
  const native = NATIVE_TYPES[spec.type] ?? 'String';
  const wanted = spec.as ? TYPES_OF_FORMS[spec.as] : native;
  if (!declared || declared.instance === wanted) return spec;
  if (!spec.as && declared.instance === 'String' && spec.type !== 'integer') return { ...spec, as: 'string' };
  if (!spec.as && declared.instance === 'Number' && spec.kind === 'ticket') return { ...spec, as: 'number' };
  throw new KeyflakeError(
    'KEY_TYPE_MISMATCH',
    `The schema declares ${name} as ${declared.instance}, which cannot hold a ${spec.kind} key. Declare it as ${wanted}, or leave it out.`,
  );
}
