import { type EntityMetadata, type ObjectLiteral, RelationQueryBuilder } from 'typeorm';
import { RelationIdLoader } from 'typeorm/query-builder/RelationIdLoader.js';
import { RawSqlResultsToEntityTransformer } from 'typeorm/query-builder/transformer/RawSqlResultsToEntityTransformer.js';
import { bigIntReplacer } from '../kit/json.js';
import { wrapMethod } from '../kit/wrap-method.js';
import { bytesWriterOf, isKeyLike } from './column-mapping.js';
import { copyOf, setKey } from './row-values.js';

type Relation = EntityMetadata['relations'][number];

/** Mends the places where TypeORM's relation code skips a column's transformer, or trips on a bigint. */
export function hookRelations(): void {
  wrapMethod<object, [Relation, unknown, unknown]>(
    RelationIdLoader.prototype,
    'load',
    (_, [relation, own, related], load) => {
      const store = storedForm();
      return load(
        relation,
        store(relation.entityMetadata, own),
        store(relation.inverseEntityMetadata, related),
      );
    },
  );

  for (const name of ['set', 'add', 'remove']) {
    wrapMethod<RelationQueryBuilder<ObjectLiteral>>(
      RelationQueryBuilder.prototype,
      name,
      async ({ expressionMap: map }, [value], change) => {
        const store = storedForm();
        const { of, relationMetadata: relation } = map;
        map.of = store(relation.entityMetadata, of);
        try {
          return await change(store(relation.inverseEntityMetadata, value));
        } finally {
          map.of = of;
        }
      },
    );
  }

  wrapMethod<{ extractEntityPrimaryIds(...args: unknown[]): object }>(
    RawSqlResultsToEntityTransformer.prototype,
    'hashEntityIds',
    (self, args) => JSON.stringify(self.extractEntityPrimaryIds(...args), bigIntReplacer),
  );
}

/** Copies entities or ids with their binary keys as bytes. Equal keys get one Buffer, as TypeORM compares with ===. */
function storedForm() {
  const buffers = new Map<unknown, Buffer>();
  return function store(metadata: EntityMetadata, value: unknown): unknown {
    const binary = metadata.nonVirtualColumns.filter(bytesWriterOf);
    if (binary.length === 0 || value === undefined || value === null) return value;
    if (Array.isArray(value)) return value.map((each) => store(metadata, each));
    const row = isKeyLike(value) ? metadata.ensureEntityIdMap(value) : copyOf(value);
    for (const column of binary) {
      const key = column.getEntityValue(row);
      if (!isKeyLike(key)) continue;
      if (!buffers.has(key)) buffers.set(key, bytesWriterOf(column)?.(key) as Buffer);
      setKey(column, row, buffers.get(key));
    }
    return row;
  };
}
