// The SQL functions that the benchmarks compare.
import { postgresSnowflakeFunction } from '../../adapters/stores/sql-keys/postgres.js';
import { layoutSignature, resolveLayout } from '../../src/snowflake/layout.js';

/** Ours, and the recipe that is often copied, which repeats when the clock goes back. In a new schema, with a store of its own. */
export function sqlFunctionsIn(schema: string): string {
  const layout = resolveLayout();
  return [
    `CREATE SCHEMA ${schema}`,
    ...postgresSnowflakeFunction({
      schema,
      namespace: 'bench',
      layout: layoutSignature(layout),
      isLayoutChosen: true,
      isScratch: true,
      holdsStore: true,
    }),
    `CREATE SEQUENCE ${schema}.recipe`,
    `CREATE FUNCTION ${schema}.common_recipe() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN
      RETURN ((floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint - ${layout.epoch}) << 22) | (nextval('${schema}.recipe') % 4096);
    END $$`,
  ].join(';');
}
