// Shows public ids in the results that pass no transformer: raw rows, streams and RETURNING.
import * as typeorm from 'typeorm';
import { type Cells, wrapMethod } from '../kit/index.js';
import {
  type Alias,
  type Builder,
  dataSourceOf,
  PROTOTYPES,
  type ResultTransformerParts,
} from './internals.js';
import type { KeyColumn } from './key-column.js';
import { isOwnQuery } from './own-queries.js';
import { type KeyedTable, sources, tableOf, tables } from './registry.js';
import { selectedKeys } from './selected-keys.js';

type Keys = Map<string, KeyColumn>;

const hasPublicKeys = (builder: Builder) => Boolean(sources.get(dataSourceOf(builder))?.publicKeys.length);

export function hookPublicReads(): void {
  const select = typeorm.SelectQueryBuilder.prototype;

  // Converted before the entities are made of them, each column's ids share one call into the cipher.
  wrapMethod<ResultTransformerParts, [Cells[], Alias]>(
    PROTOTYPES.resultTransformer,
    'transform',
    (self, [rows, alias], transform) => {
      const table = alias === self.expressionMap.mainAlias ? tables.get(alias.metadata) : undefined;
      if (table?.publicKeys.length) showIds(rows, selectedKeys(table.dataSource, self.expressionMap));
      return transform(rows, alias);
    },
  );

  wrapMethod<Builder, [], Promise<Cells[]>>(select, 'getRawMany', (builder, _, get) => {
    if (!hasPublicKeys(builder) || isOwnQuery()) return get();
    return get().then((rows) => showIds(rows, selectedKeys(dataSourceOf(builder), builder.expressionMap)));
  });

  wrapMethod<Builder, [], Promise<object>>(select, 'stream', async (builder, _, open) => {
    const stream = await open();
    const keys = hasPublicKeys(builder) && selectedKeys(dataSourceOf(builder), builder.expressionMap);
    if (keys)
      wrapMethod<object, [Cells | null]>(stream, 'push', (_stream, [row], push) =>
        push(row && (showIds([row], keys)[0] ?? row)),
      );
    return stream;
  });

  for (const { prototype } of [
    typeorm.InsertQueryBuilder,
    typeorm.UpdateQueryBuilder,
    typeorm.DeleteQueryBuilder,
    { prototype: PROTOTYPES.softDeleteBuilder },
  ]) {
    wrapMethod<Builder, [], Promise<{ raw: unknown }>>(prototype, 'execute', (builder, _, execute) => {
      const table = tableOf(builder);
      if (!table?.publicKeys.length) return execute();
      return execute().then((result) => {
        if (Array.isArray(result.raw)) showIds(result.raw, returnedKeys(builder, table));
        return result;
      });
    });
  }
}

function showIds(rows: Cells[], keys: Keys): Cells[] {
  for (const [name, key] of keys) {
    if (!rows[0] || !(name in rows[0])) continue;
    key.publicIds?.wrapAll(rows, name);
    const { from } = key.column.transformer as typeorm.ValueTransformer;
    for (const row of rows)
      if (typeof row[name] !== 'string' || key.spec.type !== 'integer') row[name] = from(row[name]);
  }
  return rows;
}

function returnedKeys({ expressionMap }: Builder, { dataSource }: KeyedTable): Keys {
  const { aliases, returning } = expressionMap;
  const selects = [{ selection: '*' }, ...(typeof returning === 'string' ? [{ selection: returning }] : [])];
  return selectedKeys(dataSource, { aliases, selects });
}
