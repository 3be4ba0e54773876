// Shows public ids in the results that pass no transformer: raw rows, streams and RETURNING.

import type { ValueTransformer } from 'typeorm';
import type { Cells } from '../../kit/index.js';
import type { ColumnCodec } from '../declare/column-codec.js';
import { type Alias, type Builder, dataSourceOf, type ResultTransformerParts } from '../patches/internals.js';
import { CLASSES, PATCHES } from '../patches/table.js';
import { type KeyedTable, sources, tableOf, tables } from '../registry.js';
import { isOwnQuery } from './own-queries.js';
import { selectedKeys } from './selected-keys.js';

type Keys = Map<string, ColumnCodec>;

const WRITERS = [
  'InsertQueryBuilder',
  'UpdateQueryBuilder',
  'DeleteQueryBuilder',
  'SoftDeleteQueryBuilder',
] as const;

const hasPublicKeys = (builder: Builder) => Boolean(sources.get(dataSourceOf(builder))?.publicKeys.length);

export function hookPublicReads(): void {
  const select = CLASSES.SelectQueryBuilder;

  // Converted before the entities are made of them, each column's ids share one call into the cipher.
  PATCHES.wrap<ResultTransformerParts, [Cells[], Alias]>(
    CLASSES.ResultTransformer,
    'ResultTransformer.transform',
    (self, [rows, alias], transform) => {
      const table = alias === self.expressionMap.mainAlias ? tables.get(alias.metadata) : undefined;
      if (table?.publicKeys.length) showIds(rows, selectedKeys(table.dataSource, self.expressionMap));
      return transform(rows, alias);
    },
  );

  PATCHES.wrap<Builder, [], Promise<Cells[]>>(select, 'SelectQueryBuilder.getRawMany', (builder, _, get) => {
    if (!hasPublicKeys(builder) || isOwnQuery()) return get();
    return get().then((rows) => showIds(rows, selectedKeys(dataSourceOf(builder), builder.expressionMap)));
  });

  PATCHES.wrap<Builder, [], Promise<object>>(
    select,
    'SelectQueryBuilder.stream',
    async (builder, _, open) => {
      const stream = await open();
      const keys = hasPublicKeys(builder) && selectedKeys(dataSourceOf(builder), builder.expressionMap);
      if (keys)
        PATCHES.wrap<object, [Cells | null]>(stream, 'Stream.push', (_stream, [row], push) =>
          push(row && (showIds([row], keys)[0] ?? row)),
        );
      return stream;
    },
  );

  for (const owner of WRITERS) {
    PATCHES.wrap<Builder, [], Promise<{ raw: unknown }>>(
      CLASSES[owner],
      `${owner}.execute`,
      (builder, _, execute) => {
        const table = tableOf(builder);
        if (!table?.publicKeys.length) return execute();
        return execute().then((result) => {
          if (Array.isArray(result.raw)) showIds(result.raw, returnedKeys(builder, table));
          return result;
        });
      },
    );
  }
}

function showIds(rows: Cells[], keys: Keys): Cells[] {
  for (const [name, key] of keys) {
    if (!rows[0] || !(name in rows[0])) continue;
    key.publicIds?.wrapAll(rows, name);
    const { from } = key.column.transformer as ValueTransformer;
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
