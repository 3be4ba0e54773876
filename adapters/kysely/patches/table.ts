// keyflake wraps a Kysely dialect through its public interface, and changes no method of Kysely's.
// These are the private parts that it reads.
import { expressionBuilder, Kysely, type QueryExecutor, type RawNode } from 'kysely';
import * as mysqlHelpers from 'kysely/helpers/mysql';
import * as postgresHelpers from 'kysely/helpers/postgres';
import * as sqliteHelpers from 'kysely/helpers/sqlite';
import { PatchTable } from '../../patching/patch-table.js';
import type { SqlDialect } from '../../stores/index.js';
import { isJsonHelper } from '../read/expressions.js';

export const PATCHES = new PatchTable('kysely 0.28 or later', [
  {
    owner: 'Kysely',
    parts: ['getExecutor'],
    reason: '`keysOf` finds the dialect, and the connection of a transaction.',
    isUnchanged: true,
  },
  {
    owner: 'helpers',
    parts: ['jsonArrayFrom', 'jsonObjectFrom', 'jsonBuildObject'],
    reason: 'They are known by their SQL text, so that keys in their JSON stay exact.',
    isUnchanged: true,
  },
]);

const HELPERS = { mysql: mysqlHelpers, postgres: postgresHelpers, sqlite: sqliteHelpers };

export const executorOf = (db: object) => (db as { getExecutor?(): QueryExecutor }).getExecutor?.();

export function checkParts(dialect: SqlDialect | undefined): void {
  PATCHES.check({ Kysely: Kysely.prototype });
  if (dialect) PATCHES.check({ helpers: recognisedAmong(HELPERS[dialect]) });
}

/** Has each helper write its SQL, and keeps those that keyflake then knows for what they are. */
function recognisedAmong(helpers: (typeof HELPERS)[SqlDialect]): Record<string, RawNode> {
  const rows = expressionBuilder<{ any: { id: string } }, never>().selectFrom('any').select('id');
  const { jsonArrayFrom, jsonObjectFrom, jsonBuildObject } = helpers as typeof mysqlHelpers;
  const written = {
    jsonArrayFrom: jsonArrayFrom(rows).toOperationNode(),
    jsonObjectFrom: jsonObjectFrom(rows).toOperationNode(),
    jsonBuildObject: jsonBuildObject({ id: rows }).toOperationNode(),
  };
  return Object.fromEntries(Object.entries(written).filter(([, node]) => isJsonHelper(node)));
}
