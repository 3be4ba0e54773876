// Keys in TypeORM's relation loaders and relation builder.
import {
  type EntityMetadata,
  type ObjectLiteral,
  RelationQueryBuilder,
  SelectQueryBuilder,
  type ValueTransformer,
} from 'typeorm';
import { bigIntReplacer } from '../../kit/index.js';
import { storedBytes } from '../declare/column-mapping.js';
import { isKeyLike } from '../declare/transformer.js';
import type { ColumnMetadata, Relation, ResultTransformerParts } from '../patches/internals.js';
import { CLASSES, PATCHES } from '../patches/table.js';
import { hasPublicKeys, tables } from '../registry.js';
import { copyOf, setKey } from '../write/row-values.js';
import { asOwnQuery } from './own-queries.js';

/** Mends the places where TypeORM's relation code skips a column's transformer, or trips on a bigint. */
export function hookRelations(): void {
  PATCHES.wrap<object, [Relation, unknown, unknown]>(
    CLASSES.RelationIdLoader,
    'RelationIdLoader.load',
    (_, [relation, own, related], load) => {
      const store = storedForm();
      const [owners, others] = [
        store(relation.entityMetadata, own),
        store(relation.inverseEntityMetadata, related),
      ];
      return asOwnQuery(hasPublicKeys(relation.entityMetadata), () => load(relation, owners, others));
    },
  );

  PATCHES.wrap<object, [Relation, unknown, ...unknown[]]>(
    CLASSES.RelationLoader,
    'RelationLoader.load',
    (_, args, load) => {
      const [{ entityMetadata }, owners] = args;
      if (hasPublicKeys(entityMetadata)) refuseRawKeysIn(entityMetadata, owners);
      return asOwnQuery(hasPublicKeys(entityMetadata), () => load(...args));
    },
  );

  PATCHES.wrap<SelectQueryBuilder<ObjectLiteral>>(
    SelectQueryBuilder.prototype,
    'SelectQueryBuilder.executeEntitiesAndRawResults',
    (builder, args, execute) => {
      const { mainAlias } = builder.expressionMap;
      if (!mainAlias?.hasMetadata || !hasPublicKeys(mainAlias.metadata)) return execute(...args);
      refuseRawKeys(builder);
      return asOwnQuery(true, () => execute(...args));
    },
  );

  for (const name of ['set', 'add', 'remove'] as const) {
    PATCHES.wrap<RelationQueryBuilder<ObjectLiteral>>(
      RelationQueryBuilder.prototype,
      `RelationQueryBuilder.${name}`,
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

  PATCHES.wrap<ResultTransformerParts, [Relation, unknown]>(
    CLASSES.ResultTransformer,
    'ResultTransformer.hashEntityIds',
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

/** A public column's transformer refuses a raw key. */
function refuseRawKeysIn(metadata: EntityMetadata, entities: unknown): void {
  storedForm()(metadata, entities);
}

/** Gives a function that copies entities or ids, with their keys as they are stored. */
function storedForm() {
  /** Equal bytes get one Buffer, since TypeORM compares with ===. */
  const buffers = new Map<unknown, unknown>();

  function storeKey(column: ColumnMetadata, row: ObjectLiteral): void {
    const key: unknown = column.getEntityValue(row);
    const stored: unknown = key == null ? key : (column.transformer as ValueTransformer).to?.(key);
    if (!isKeyLike(stored)) return;
    if (typeof stored === 'object' && !buffers.has(key)) {
      buffers.set(key, stored);
      storedBytes.add(stored);
    }
    setKey(column, row, buffers.get(key) ?? stored);
  }

  return function store(metadata: EntityMetadata, value: unknown): unknown {
    const columns = metadata.nonVirtualColumns.filter((column) => tables.get(metadata)?.origins.has(column));
    if (columns.length === 0 || value === undefined || value === null) return value;
    if (Array.isArray(value)) return value.map((each) => store(metadata, each));
    const row = isKeyLike(value)
      ? (metadata.primaryColumns[0]?.createValueMap(value) as ObjectLiteral)
      : copyOf(value);
    for (const column of columns) storeKey(column, row);
    return row;
  };
}
