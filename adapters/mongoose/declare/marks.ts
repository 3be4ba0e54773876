// Carries the plugin's choice from a schema's path to each model that is made of the schema.
import type { SchemaType } from 'mongoose';
import type { MongoKeyOptions } from '../../documents/index.js';
import { type KeySpec, releaseWide } from '../../kit/index.js';

/** What the plugin says of a path, before any model has the schema. */
export interface KeyMark {
  spec: KeySpec;
  options: MongoKeyOptions;
}

const marks = releaseWide('mongoose-marks', () => new WeakMap<object, KeyMark>());

/** A function, because Mongoose copies every other option when it clones a schema. */
export function markOptions(mark: KeyMark) {
  const keyflakeKey = () => {};
  marks.set(keyflakeKey, mark);
  return { keyflakeKey };
}

export const markOf = (path: SchemaType) => marks.get(path.options.keyflakeKey);
