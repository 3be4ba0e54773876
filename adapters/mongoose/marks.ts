import type { SchemaType } from 'mongoose';
import type { KeySpec } from '../kit/index.js';
import type { MongoKeyOptions } from '../mongodb/mongo-field.js';

/** What the plugin says of a path, before any model has the schema. */
export interface KeyMark {
  spec: KeySpec;
  options: MongoKeyOptions;
}

/** In a function, because Mongoose copies every other option when it clones a schema. */
export const markOptions = (mark: KeyMark) => ({ keyflake: () => mark });

export function markOf(path: SchemaType): KeyMark | undefined {
  return (path.options as { keyflake?(): KeyMark }).keyflake?.();
}
