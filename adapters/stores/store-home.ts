// Finds a SQL store's tables in their database, and makes them where there are none.
import { KeyflakeError, show } from '../../src/errors.js';
import type { Dialect } from './dialects/dialect.js';
import { POSTGRES } from './dialects/postgres.js';
import type { StoreLocation } from './facts.js';
import {
  publishesNewTables,
  type SchemaChoice,
  SHARE_OWN_SCHEMA,
  shutOutApiRoles,
  storeLocation,
  wouldStallSubscribers,
} from './postgres-schema.js';
import { COUNTERS, LEASES, OWN_SCHEMA, type Table, tableDefinitions } from './schema.js';
import type { Statements } from './statements.js';

export interface StoreHome extends Pick<StoreLocation, 'schema' | 'countsBySchema'> {
  otherStores(signal: AbortSignal): Promise<string[]>;
  /** Makes missing tables. False if the store has been made anew elsewhere, and must be looked for again. */
  make(tables: Table[], signal: AbortSignal): Promise<boolean>;
}

const OTHER_MYSQL_STORES = `SELECT DISTINCT TABLE_SCHEMA FROM information_schema.TABLES
  WHERE TABLE_NAME IN ('${LEASES}', '${COUNTERS}') AND TABLE_SCHEMA <> DATABASE()`;

export async function findHome(
  dialect: Dialect,
  statements: Statements,
  choice: SchemaChoice,
  signal: AbortSignal,
): Promise<StoreHome> {
  if (dialect.name === 'postgres') return findOnPostgres(statements, choice, signal);
  return {
    countsBySchema: false,
    async otherStores(signal) {
      return dialect.name === 'mysql' ? (await statements.select(OTHER_MYSQL_STORES, signal)).flat() : [];
    },
    async make(tables, signal) {
      for (const table of tables) await statements.create(table, signal);
      return true;
    },
  };
}

async function readLocation(statements: Statements, choice: SchemaChoice, signal: AbortSignal) {
  const [[schema = '', isMade, countsBySchema, isOpen, inUse = '[]'] = []] = await statements.select(
    storeLocation(choice),
    signal,
  );
  return {
    schema,
    isMade: isMade === 'true',
    countsBySchema: countsBySchema === 'true',
    isOpen: isOpen === 'true',
    others: (JSON.parse(inUse) as string[]).filter((other) => other !== schema),
  };
}

async function findOnPostgres(
  statements: Statements,
  choice: SchemaChoice,
  signal: AbortSignal,
): Promise<StoreHome> {
  const { schema, countsBySchema, isOpen, others } = await readLocation(statements, choice, signal);
  if (!choice.schema && others.includes(OWN_SCHEMA)) throw twoStores(schema);
  const { leases, counters } = tableDefinitions(POSTGRES, schema);
  if (isOpen) await statements.attempt(shutOutApiRoles([leases, counters]), [], signal);

  async function make(_: Table[], signal: AbortSignal): Promise<boolean> {
    const now = await readLocation(statements, choice, signal);
    if (now.isMade && now.schema !== schema) return false;
    await makeOnPostgres(statements, schema, signal);
    return true;
  }
  return { schema, countsBySchema, otherStores: async () => others, make };
}

async function makeOnPostgres(statements: Statements, schema: string, signal: AbortSignal): Promise<void> {
  const { leases, counters } = tableDefinitions(POSTGRES, schema);
  const isOwn = schema === OWN_SCHEMA;
  const makeSchema = isOwn ? [`CREATE SCHEMA IF NOT EXISTS ${OWN_SCHEMA}`] : [];
  if (await statements.holds(publishesNewTables(schema), signal))
    throw wouldStallSubscribers([...makeSchema, leases.ddl, counters.ddl]);
  // An account may own the schema without the right to make one. Any other failure shows in the next step.
  for (const statement of makeSchema) await statements.attempt(statement, [], signal);
  for (const table of [leases, counters]) await statements.create(table, signal);
  const grants = [...(isOwn ? [SHARE_OWN_SCHEMA] : []), shutOutApiRoles([leases, counters])];
  // Some databases that speak PostgreSQL have no DO.
  for (const statement of grants) await statements.attempt(statement, [], signal).catch(() => {});
}

function twoStores(schema: string): KeyflakeError {
  return new KeyflakeError(
    'TWO_STORES',
    `This database has a store in use in the schema "${OWN_SCHEMA}", and another in ${show(schema)}. Writers of one table that use different ones repeat keys. Stop them all, wait two minutes, and drop ${LEASES} and ${COUNTERS} in one schema; or give each client its own as store: postgresStore(pool, { schema }).`,
  );
}
