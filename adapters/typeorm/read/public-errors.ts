// Keeps raw keys out of TypeORM's errors.

import {
  type DataSource,
  EntityNotFoundError,
  type ObjectLiteral,
  type QueryRunner,
  SelectQueryBuilder,
} from 'typeorm';
import { onceFor, scrubError } from '../../kit/index.js';
import { PATCHES } from '../patches/table.js';
import { tables } from '../registry.js';
import { asGiven, publicIdsIn } from './marks.js';

export function scrubQueryErrors({ driver }: DataSource): void {
  onceFor(driver, 'typeorm-errors', () =>
    PATCHES.wrap<unknown, unknown[], QueryRunner>(driver, 'Driver.createQueryRunner', (_, args, create) => {
      const runner = create(...args);
      // SQLite has one runner for all.
      onceFor(runner, 'typeorm-errors', () => scrubErrorsOf(runner));
      return runner;
    }),
  );
}

function scrubErrorsOf(runner: QueryRunner): void {
  PATCHES.wrap<QueryRunner, [string, unknown[]?], Promise<unknown>>(
    runner,
    'QueryRunner.query',
    (_, args, query) =>
      query(...args).catch((error) => {
        const [sql, parameters] = args;
        throw scrubError(error, {
          sql,
          parameters: Array.isArray(parameters) ? parameters : undefined,
          publicIds: publicIdsIn(parameters),
        });
      }),
  );
}

/** This error quotes the builder's parameters, marks and all. */
export function hookNotFound(): void {
  PATCHES.wrap<SelectQueryBuilder<ObjectLiteral>, [], Promise<unknown>>(
    SelectQueryBuilder.prototype,
    'SelectQueryBuilder.getOneOrFail',
    ({ expressionMap: { mainAlias, parameters } }, _, get) =>
      get().catch((error) => {
        if (
          !(error instanceof EntityNotFoundError) ||
          !mainAlias?.hasMetadata ||
          !tables.has(mainAlias.metadata)
        )
          throw error;
        const given = Object.entries(parameters).map(([name, value]) => [name, asGiven(value)]);
        throw new EntityNotFoundError(mainAlias.target, Object.fromEntries(given));
      }),
  );
}
