// Has queries read 64-bit keys exactly, and find padded ones.

import mongoose, { type Query } from 'mongoose';
import { keysOfModel } from '../host.js';
import type { AnyModel } from '../patches/internals.js';
import { PATCHES } from '../patches/table.js';

export function hookQueries(): void {
  for (const name of ['exec', 'cursor'] as const) {
    PATCHES.wrap<Query<unknown, unknown>>(mongoose.Query.prototype, `Query.${name}`, (query, args, run) => {
      const keys = query.model && keysOfModel(query.model as AnyModel);
      if (keys?.hasBigInts && query.mongooseOptions().lean) query.setOptions({ useBigInt64: true });
      if (name === 'cursor' || !keys?.hasPaddedKeys) return run(...args);
      // In a collection that has not been padded yet, a padded id would find nothing.
      return keys
        .connected()
        .then((collection) => collection.checked())
        .then(() => run(...args));
    });
  }
}
