import { MAX_INT64 } from '../../src/input/integer-id.js';
import type { CatalogRows } from './catalog.js';
import type { Reader } from './reader.js';

const MAXIMA: Record<string, bigint> = {
  smallint: 2n ** 15n - 1n,
  integer: 2n ** 31n - 1n,
  bigint: MAX_INT64,
};
const USER_TABLES = `SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE relkind IN ('r', 'p') AND nspname !~ '^pg_' AND nspname <> 'information_schema'`;

export async function readPostgres(reader: Reader): Promise<CatalogRows> {
  const path = await reader.all<'name'>('SELECT unnest(current_schemas(false)) AS name');
  // From here on, the definitions that the server writes name every schema.
  await reader.all('SET LOCAL search_path = pg_catalog');
  const tables = await reader.all<'id' | 'schema' | 'name' | 'n' | 'bytes' | 'parent'>(
    `SELECT c.oid AS id, nspname AS schema, relname AS name, GREATEST(reltuples, 0) AS n, pg_total_relation_size(c.oid) AS bytes,
       (SELECT MIN(inhparent) FROM pg_inherits WHERE inhrelid = c.oid) AS parent
     FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid IN (${USER_TABLES}) ORDER BY nspname, relname`,
  );
  const columns = await reader.all<'t' | 'name' | 'type' | 'auto' | 'generated' | 'key' | 'expression'>(
    `SELECT attrelid AS t, attname AS name, format_type(atttypid, atttypmod) AS type, attgenerated <> '' AS generated,
       pg_get_expr(adbin, adrelid) AS expression,
       attidentity <> '' OR COALESCE(pg_get_expr(adbin, adrelid) LIKE 'nextval(%', false) AS auto, COALESCE(attnum = ANY (conkey), false) AS key
     FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
       LEFT JOIN pg_constraint ON conrelid = attrelid AND contype = 'p'
     WHERE attrelid IN (${USER_TABLES}) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`,
  );
  const references = await reader.all<'name' | 'table' | 'column' | 'toTable' | 'toColumn'>(
    `SELECT conname AS name, conrelid AS table, a.attname AS column, confrelid AS "toTable", b.attname AS "toColumn"
     FROM pg_constraint CROSS JOIN unnest(conkey, confkey) AS pair (x, y)
       JOIN pg_attribute a ON a.attrelid = conrelid AND a.attnum = x JOIN pg_attribute b ON b.attrelid = confrelid AND b.attnum = y
     WHERE contype = 'f' ORDER BY conname, conrelid, confrelid`,
  );
  return {
    searchPath: reader.place ? [reader.place] : path.map(({ name }) => name),
    tables: tables.map(({ n, bytes, ...table }) => ({ ...table, rows: Number(n), bytes: Number(bytes) })),
    columns: columns.map(({ t, name, type, auto, generated, key, expression }) => {
      return {
        table: t,
        name,
        type,
        max: MAXIMA[type],
        itemMax: type.endsWith('[]') ? MAXIMA[type.slice(0, -2)] : undefined,
        default: expression,
        isAuto: auto === '1',
        isGenerated: generated === '1',
        isPrimary: key === '1',
      };
    }),
    references,
  };
}

/** Selects as `seq` the sequence that numbers the column $2 of the table $1. */
export const SEQUENCE_OF_COLUMN = `SELECT COALESCE(
  (SELECT refobjid FROM pg_attrdef d JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
     JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid JOIN pg_sequence ON seqrelid = refobjid
   WHERE adrelid = $1::text::regclass AND attname = $2::text LIMIT 1),
  pg_get_serial_sequence($1::text, $2::text)::regclass::oid) AS seq`;
