// The user's own functions, which no catalog ties to the columns that they use.
import { doBlock, postgresLiteral as literal } from '../../../adapters/stores/dialects/postgres.js';
import type { Row } from '../../catalog/reader.js';
import { type Plan, tablesOf } from '../plan.js';
import { searchIn } from '../user-code.js';
import { withColumns } from './sql.js';

/** `fires` says that it is the function of a trigger on a widened table. */
export type UserFunction = Row<'name' | 'body' | 'signature' | 'language' | 'fires' | 'returns_row'>;

/** The names of those that return a widened table's rows. */
export const rowFunctionsAmong = (functions: UserFunction[]) =>
  functions.filter(({ returns_row }) => returns_row === '1').map(({ name }) => name);

export const PREPARED_NOTE =
  'A prepared statement that returns a widened column, or SELECT *, fails with "cached plan must not change result type" for as long as its connection lives. If your driver keeps them, reconnect at once.';

export function readFunctions({ catalog, widened }: Plan): Promise<UserFunction[]> {
  return catalog.reader.all(
    `${withColumns(catalog, widened)}
     SELECT p.oid::regproc::text AS name, prosrc AS body, p.oid::regprocedure::text AS signature, lanname AS language,
       p.oid IN (SELECT tgfoid FROM pg_trigger JOIN col ON attrelid = tgrelid) AS fires,
       prorettype IN (SELECT reltype FROM pg_class c JOIN col ON attrelid = c.oid) AS returns_row
     FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace JOIN pg_language l ON l.oid = prolang
     WHERE nspname NOT IN ('pg_catalog', 'information_schema') AND nspname !~ '^pg_temp' AND lanname NOT IN ('c', 'internal')
       AND proname !~ '^keyflake_' ORDER BY 1, 3`,
  );
}

/**
 * A connection that has run a PL/pgSQL function keeps the old types of its records, and would fail in it until it
 * reconnects. Any ALTER of the function, even one that changes nothing, makes all connections compile it again.
 */
export function recompile({ widened }: Plan, functions: UserFunction[]): string[] {
  const compiled = functions.filter(({ language }) => language === 'plpgsql');
  const mentioning = searchIn(compiled);
  const affected = new Set([
    ...compiled.filter(({ fires }) => fires === '1'),
    ...tablesOf(widened).flatMap(({ name }) => mentioning(name)),
  ]);
  if (affected.size === 0) return [];
  return [
    doBlock(`DECLARE item record; BEGIN
  FOR item IN SELECT oid::regprocedure AS name, pg_has_role(proowner, 'USAGE') AS is_ours, prosecdef
    FROM pg_proc, unnest(ARRAY[${[...affected].map(({ signature }) => literal(signature)).join(', ')}]) AS given WHERE oid = to_regprocedure(given)
  LOOP
    IF item.is_ours THEN
      EXECUTE format('ALTER ROUTINE %s SECURITY %s', item.name, CASE WHEN item.prosecdef THEN 'DEFINER' ELSE 'INVOKER' END);
    ELSE
      RAISE WARNING 'keyflake: % has another owner. Open connections may fail in it until they reconnect.', item.name;
    END IF;
  END LOOP; END`),
  ];
}
