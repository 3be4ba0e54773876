// Which schema of a PostgreSQL database holds its store, and who may reach it. This is SQL, and not a decision in the
// process, so that a migration that is written on one database finds the store of another.
import { KeyflakeError } from '../../src/errors.js';
import type { TableName } from './dialects/dialect.js';
import { doBlock, postgresLiteral as literal, POSTGRES } from './dialects/postgres.js';
import { BY_SCHEMA, COUNTERS, LEASES, OWN_SCHEMA, tableDefinitions } from './schema.js';

/** Supabase and PostgREST give these roles to callers of their HTTP API. */
export const API_ROLES = ['anon', 'authenticated', 'web_anon'];

export interface SchemaChoice {
  /** The store is here, whatever else the database holds. */
  schema?: string;
  /** The client's own schema, where a store of an earlier release is looked for. Default: the search path. */
  home?: string;
}

const textOrNull = (text: string | undefined) => `CAST(${text ? literal(text) : 'NULL'} AS text)`;

/**
 * Selects one row of text about the store: its `schema`; `is_made`; `counts_by_schema`; `is_open` to an HTTP API;
 * `in_use`, a JSON list of all the schemas whose store has rows.
 */
export const storeLocation = ({ schema, home }: SchemaChoice) => `SELECT * FROM (
  WITH stores AS (
    SELECT CAST(nspname AS text) AS name, relname, pg_relation_size(c.oid) > 0 AS is_used,
      CAST(relacl AS text) ~ '[{,](${API_ROLES.join('|')})=[a-zA-Z*]*d' AS is_open,
      EXISTS (SELECT 1 FROM pg_constraint WHERE conrelid = c.oid AND conname = '${BY_SCHEMA}') AS by_schema
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relname IN ('${LEASES}', '${COUNTERS}')
  ), client AS (
    SELECT COALESCE(${textOrNull(home)},
      (SELECT name FROM stores WHERE name = ANY (CAST(current_schemas(false) AS text[]))
        ORDER BY array_position(CAST(current_schemas(false) AS text[]), name) LIMIT 1),
      CAST(current_schema() AS text), 'public') AS home
  ), chosen AS (
    SELECT COALESCE(${textOrNull(schema)}, CASE
      WHEN EXISTS (SELECT 1 FROM stores WHERE name = home AND is_used) THEN home
      WHEN EXISTS (SELECT 1 FROM stores WHERE name = '${OWN_SCHEMA}') THEN '${OWN_SCHEMA}'
      WHEN EXISTS (SELECT 1 FROM stores) THEN home
      WHEN COALESCE((SELECT has_schema_privilege(oid, 'CREATE') FROM pg_namespace WHERE nspname = '${OWN_SCHEMA}'),
        has_database_privilege(current_database(), 'CREATE')) THEN '${OWN_SCHEMA}'
      ELSE home END) AS schema
    FROM client
  )
  SELECT schema,
    CAST(EXISTS (SELECT 1 FROM stores WHERE name = schema) AS text) AS is_made,
    CAST(COALESCE((SELECT by_schema FROM stores WHERE name = schema AND relname = '${COUNTERS}'),
      schema = '${OWN_SCHEMA}') AS text) AS counts_by_schema,
    CAST(EXISTS (SELECT 1 FROM stores WHERE name = schema AND is_open) AS text) AS is_open,
    CAST(COALESCE((SELECT json_agg(DISTINCT name) FROM stores WHERE is_used), '[]') AS text) AS in_use
  FROM chosen
) AS location`;

/** IF NOT EXISTS would need the right to make a schema, even where this one is there. */
export const CREATE_OWN_SCHEMA = doBlock(`BEGIN
  IF to_regnamespace('${OWN_SCHEMA}') IS NULL THEN CREATE SCHEMA ${OWN_SCHEMA}; END IF;
END`);

/** One role often makes the tables, and others use them by its default privileges, which name only other schemas. */
export const SHARE_OWN_SCHEMA = doBlock(`DECLARE
  writer text;
BEGIN
  GRANT USAGE ON SCHEMA ${OWN_SCHEMA} TO PUBLIC;
  FOR writer IN
    SELECT DISTINCT rolname FROM pg_default_acl, aclexplode(defaclacl) JOIN pg_roles ON pg_roles.oid = grantee
    WHERE defaclobjtype = 'r' AND privilege_type = 'INSERT'
      AND pg_get_userbyid(defaclrole) = current_user AND rolname NOT IN (${API_ROLES.map(literal)})
  LOOP
    EXECUTE format('GRANT SELECT, INSERT, UPDATE ON ${OWN_SCHEMA}.${LEASES}, ${OWN_SCHEMA}.${COUNTERS} TO %I', writer);
  END LOOP;
END`);

/** Default grants include DELETE, which keyflake never asks for. So a narrower grant, made on purpose, stays. */
export const shutOutApiRoles = (tables: TableName[]) =>
  doBlock(`DECLARE
  granted record;
BEGIN
  FOR granted IN
    SELECT CAST(pg_class.oid AS regclass) AS name, rolname
    FROM pg_class, aclexplode(relacl) JOIN pg_roles ON pg_roles.oid = grantee
    WHERE pg_class.oid IN (${tables.map(({ quoted }) => `to_regclass(${literal(quoted)})`).join(', ')})
      AND privilege_type = 'DELETE' AND rolname IN (${API_ROLES.map(literal)})
      AND grantee <> relowner AND pg_has_role(relowner, 'USAGE')
  LOOP
    EXECUTE format('REVOKE ALL ON %s FROM %I', granted.name, granted.rolname);
  END LOOP;
END`);

/** A condition: a new table would be published. Publications of a whole schema came with PostgreSQL 15. */
export const publishesNewTables = (schema: string | undefined) =>
  `EXISTS (SELECT 1 FROM pg_publication WHERE puballtables) OR EXISTS (
    SELECT 1 FROM pg_depend JOIN pg_namespace n ON n.oid = refobjid
    WHERE classid = to_regclass('pg_publication_namespace') AND refclassid = CAST('pg_namespace' AS regclass)
      AND nspname = COALESCE(${textOrNull(schema)}, CAST(current_schema() AS text)))`;

export function wouldStallSubscribers(statements: string[]): KeyflakeError {
  const ddl = statements.map((statement) => `${statement.replace(/\s+/g, ' ')};`).join(' ');
  return new KeyflakeError(
    'NOT_SET_UP',
    `This database publishes every new table, and a subscriber that lacks one stops replicating. So keyflake has not made its own. Run this on each subscriber, then here, and then refresh the subscriptions: ${ddl}`,
  );
}

/** Runs statements with the store's schema as the search path. They may read `location`, a row of `storeLocation`. */
export const inStoreSchema = (choice: SchemaChoice, body: string, variables = '') =>
  doBlock(`#variable_conflict use_column
DECLARE
  path CONSTANT text := current_setting('search_path');
  location record; ${variables}
BEGIN
  ${storeLocation(choice)} INTO location;
  PERFORM set_config('search_path', quote_ident(location.schema), true);
  ${body}
  PERFORM set_config('search_path', path, true);
END`);

/** Makes the store where its first use would, unless it is there. */
export function makeStore(choice: SchemaChoice): string {
  const [own, other] = [tableDefinitions(POSTGRES, OWN_SCHEMA), tableDefinitions(POSTGRES)];
  return inStoreSchema(
    choice,
    `IF location.schema <> '${OWN_SCHEMA}' THEN
${other.leases.ddl};
${other.counters.ddl};
  ELSIF location.is_made = 'false' THEN
${CREATE_OWN_SCHEMA};
${own.leases.ddl};
${own.counters.ddl};
${SHARE_OWN_SCHEMA};
  END IF;
${shutOutApiRoles([other.leases, other.counters])};`,
  );
}
