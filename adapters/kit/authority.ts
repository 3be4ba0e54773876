import { warn } from '../../src/warn.js';
import type { KeyOptions, KeyTarget } from './keyring.js';

/**
 * The default store follows the client's own schema or database. A table outside it may also be
 * written by other tenants, each with a store of its own, and their keys would meet there.
 */
export function warnOfSharedTables(
  targets: KeyTarget[],
  home: string | undefined,
  options: KeyOptions,
): void {
  if (!home || options.store) return;
  const shared = targets.find(
    ({ schema = home, spec }) => schema !== home && (spec.kind === 'snowflake' || spec.kind === 'ticket'),
  );
  if (!shared) return;
  warn(
    `${shared.schema}.${shared.name} lies outside the schema where its client keeps keyflake's tables. If clients with other schemas write it too, they will repeat keys. Give them all one store, such as store: postgresStore(pool, { schema: ${JSON.stringify(shared.schema)} }), or mysqlStore() of a pool on that database.`,
  );
}
