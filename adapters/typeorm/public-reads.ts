import type { ObjectLiteral } from 'typeorm';
import { wrapMethod } from '../kit/index.js';
import { type Alias, PROTOTYPES, type ResultTransformerParts, rawNameOf } from './internals.js';
import { tables } from './registry.js';

/** Lets each public key of a result's main entity encrypt all its values in one call. */
export function hookPublicReads(): void {
  wrapMethod<ResultTransformerParts, [ObjectLiteral[], Alias]>(
    PROTOTYPES.resultTransformer,
    'transform',
    (self, [rows, alias], transform) => {
      const table = alias === self.expressionMap.mainAlias ? tables.get(alias.metadata) : undefined;
      for (const key of table?.publicKeys ?? []) {
        const names = alias.metadata.columns
          .filter((column) => table?.origins.get(column) === key)
          .map((column) => rawNameOf(self, alias, column));
        const stored: unknown[] = [];
        for (const row of rows) for (const name of names) stored.push(row[name]);
        key.publicIds?.expect(stored);
      }
      return transform(rows, alias);
    },
  );
}
