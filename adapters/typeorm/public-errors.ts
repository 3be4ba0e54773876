// Keeps raw keys out of TypeORM's errors.
import {
  type DataSource,
  EntityNotFoundError,
  type ObjectLiteral,
  type QueryRunner,
  SelectQueryBuilder,
} from 'typeorm';
import { onceFor, scrubError, wrapMethod } from '../kit/index.js';
import { asGiven, publicIdsIn } from './marks.js';
import { tables } from './registry.js';

export function scrubQueryErrors({ driver }: DataSource): void {
  onceFor(driver, 'typeorm-errors', () =>
    wrapMethod<unknown, unknown[], QueryRunner>(driver, 'createQueryRunner', (_, args, create) => {
      const runner = create(...args);
      // SQLite has one runner for all.
      onceFor(runner, 'typeorm-errors', () => scrubErrorsOf(runner));
      return runner;
    }),
  );
}

function scrubErrorsOf(runner: QueryRunner): void {
  wrapMethod<QueryRunner, [string, unknown[]?], Promise<unknown>>(runner, 'query', (_, args, query) =>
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
  wrapMethod<SelectQueryBuilder<ObjectLiteral>, [], Promise<unknown>>(
    SelectQueryBuilder.prototype,
    'getOneOrFail',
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
