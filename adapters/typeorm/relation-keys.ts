import {
  type EntityMetadata,
  type ObjectLiteral,
  RelationQueryBuilder,
  SelectQueryBuilder,
  type ValueTransformer,
} from 'typeorm';
import { bigIntReplacer, wrapMethod } from '../kit/index.js';
import { isKeyLike, storedBytes } from './column-mapping.js';
import { PROTOTYPES, type Relation, type ResultTransformerParts } from './internals.js';
import { asOwnQuery } from './own-queries.js';
import { hasPublicKeys, tables } from './registry.js';
import { copyOf, setKey } from './row-values.js';

/** Mends the places where TypeORM's relation code skips a column's transformer, or trips on a bigint. */
export function hookRelations(): void {
  wrapMethod<object, [Relation, unknown, unknown]>(
    PROTOTYPES.relationIdLoader,
    'load',
    (_, [relation, own, related], load) => {
      const store = storedForm();
      const [owners, others] = [
        store(relation.entityMetadata, own),
        store(relation.inverseEntityMetadata, related),
      ];
      return asOwnQuery(hasPublicKeys(relation.entityMetadata), () => load(relation, owners, others));
    },
  );

  wrapMethod<object, [Relation, unknown, ...unknown[]]>(
    PROTOTYPES.relationLoader,
    'load',
    (_, args, load) => {
      const [{ entityMetadata }, owners] = args;
      // This refuses a raw key of the user's.
      if (hasPublicKeys(entityMetadata)) storedForm()(entityMetadata, owners);
      return asOwnQuery(hasPublicKeys(entityMetadata), () => load(...args));
    },
  );

  wrapMethod<SelectQueryBuilder<ObjectLiteral>>(
    SelectQueryBuilder.prototype,
    'executeEntitiesAndRawResults',
    (builder, args, execute) => {
      const { mainAlias } = builder.expressionMap;
      if (!mainAlias?.hasMetadata || !hasPublicKeys(mainAlias.metadata)) return execute(...args);
      refuseRawKeys(builder);
      return asOwnQuery(true, () => execute(...args));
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
          const related = store(relation.inverseEntityMetadata, value);
          return await asOwnQuery(hasPublicKeys(relation.entityMetadata), () => change(related));
        } finally {
          map.of = of;
        }
      },
    );
  }

  wrapMethod<ResultTransformerParts, [Relation, unknown]>(
    PROTOTYPES.resultTransformer,
    'hashEntityIds',
    (self, args, hash) =>
      tables.has(args[0].entityMetadata)
        ? JSON.stringify(self.extractEntityPrimaryIds(...args), bigIntReplacer)
        : hash(...args),
  );
}

/** The parameters of conditions are checked as they are read. */
function refuseRawKeys(builder: SelectQueryBuilder<ObjectLiteral>): void {
  builder.getParameters();
}

/** Copies entities or ids with their keys as stored. Equal bytes get one Buffer, as TypeORM compares with ===. */
function storedForm() {
  const buffers = new Map<unknown, unknown>();
  return function store(metadata: EntityMetadata, value: unknown): unknown {
    const columns = metadata.nonVirtualColumns.filter((column) => tables.get(metadata)?.origins.has(column));
    if (columns.length === 0 || value === undefined || value === null) return value;
    if (Array.isArray(value)) return value.map((each) => store(metadata, each));
    const row = isKeyLike(value)
      ? (metadata.primaryColumns[0]?.createValueMap(value) as ObjectLiteral)
      : copyOf(value);
    for (const column of columns) {
      const key: unknown = column.getEntityValue(row);
      const stored: unknown = key == null ? key : (column.transformer as ValueTransformer).to?.(key);
      if (!isKeyLike(stored)) continue;
      if (typeof stored === 'object' && !buffers.has(key)) {
        buffers.set(key, stored);
        storedBytes.add(stored);
      }
      setKey(column, row, buffers.get(key) ?? stored);
    }
    return row;
  };
}
