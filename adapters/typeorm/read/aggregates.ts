// TypeORM's `maximum` and its kin give a JavaScript number, which cannot hold a snowflake.

import { EntityManager, type EntityTarget, type ObjectLiteral } from 'typeorm';
import { KeyflakeError } from '../../kit/index.js';
import type { ColumnCodec } from '../declare/column-codec.js';
import { partsOf } from '../patches/internals.js';
import { PATCHES } from '../patches/table.js';
import { tables } from '../registry.js';

export function hookAggregates(): void {
  for (const name of ['minimum', 'maximum', 'sum', 'average'] as const) {
    PATCHES.wrap<EntityManager, [EntityTarget<ObjectLiteral>, string], Promise<number | null>>(
      EntityManager.prototype,
      `EntityManager.${name}`,
      async (manager, args, aggregate) => {
        const key = keyAt(manager, ...args);
        // Other keys are refused whatever they hold, so that the mistake shows in the first test.
        if (key && !fitsNumber(key)) throw wouldRound(name, key);
        const result = await aggregate(...args);
        if (key && Number(result) > Number.MAX_SAFE_INTEGER) throw wouldRound(name, key);
        return result;
      },
    );
  }
}

function keyAt(
  manager: EntityManager,
  entity: EntityTarget<ObjectLiteral>,
  property: string,
): ColumnCodec | undefined {
  const metadata = partsOf(manager).dataSource?.getMetadata(entity);
  const column = metadata?.findColumnWithPropertyPathStrict(property);
  return metadata && column && tables.get(metadata)?.origins.get(column);
}

const fitsNumber = ({ spec }: ColumnCodec) =>
  !spec.isPublic &&
  (spec.kind === 'ticket' ||
    spec.kind === 'increment' ||
    spec.as === 'number' ||
    (spec.kind === 'custom' && !spec.generator.layout));

function wouldRound(method: string, { label, column }: ColumnCodec): KeyflakeError {
  return new KeyflakeError(
    'PRECISION_LOST',
    `${method}() gives a number, which cannot hold a key of ${label}. Use find({ order: { ${column.propertyName}: "DESC" }, take: 1 }), or "ASC" for the least.`,
  );
}
