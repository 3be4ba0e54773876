// PostgreSQL's catalog. Nothing here can fail for want of a privilege, which would abort the caller's transaction.
import { MAX_INT64 } from '../../src/input/integer-id.js';
import { quote } from '../stores/dialects/index.js';
import { postgresLiteral } from '../stores/dialects/postgres.js';
import type { CatalogRows } from './catalog.js';
import { type CatalogSession, flag, readLists, type Selection } from './statement.js';

const MAXIMA: Record<string, bigint> = {
  smallint: 2n ** 15n - 1n,
  integer: 2n ** 31n - 1n,
  bigint: MAX_INT64,
};
const USER_TABLES = `SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE relkind IN ('r', 'p') AND nspname !~ '^pg_' AND nspname <> 'information_schema'`;

/** The bytes of a table's rows, and of its partitions'. */
const ROW_BYTES =
  'COALESCE((SELECT SUM(pg_relation_size(relid)) FROM pg_partition_tree(c.oid)), pg_relation_size(c.oid))';

/** Tenants show by a table of this name in another schema, which shares an integer column with it. */
const HAS_TENANTS = `EXISTS (SELECT 1 FROM pg_class other WHERE other.relname = c.relname AND other.oid <> c.oid
  AND other.relkind = c.relkind AND EXISTS (SELECT 1 FROM pg_attribute own JOIN pg_attribute its
    ON its.attrelid = other.oid AND its.attname = own.attname AND its.atttypid = own.atttypid
    WHERE own.attrelid = c.oid AND own.attnum > 0 AND own.atttypid IN (20, 21, 23)))`;

export const regclassOf = (schema: string | undefined, table: string) =>
  `to_regclass(${postgresLiteral(quote('postgres', schema, table))})`;

export async function readPostgres(
  session: CatalogSession,
  { only, withReferrers }: Selection,
): Promise<CatalogRows> {
  const chosen = `(${only ? regclassOf(only.schema, only.table) : USER_TABLES})`;
  const { tables, columns, indexes, references } = await readLists(session, {
    tables: {
      fields: {
        id: 'c.oid',
        schema: 'nspname',
        name: 'relname',
        rows: 'GREATEST(reltuples, 0)',
        bytes: only ? ROW_BYTES : 'pg_total_relation_size(c.oid)',
        parent: '(SELECT MIN(inhparent) FROM pg_inherits WHERE inhrelid = c.oid)',
        isPlain: flag("relkind = 'r' AND NOT relhassubclass"),
        hasRowSecurity: flag('relrowsecurity AND row_security_active(c.oid)'),
        hasTenants: only ? flag(HAS_TENANTS) : 'NULL',
        isPathSet: only
          ? flag("(SELECT source FROM pg_settings WHERE name = 'search_path') = 'session'")
          : 'NULL',
        isSerializable: flag("current_setting('transaction_isolation') = 'serializable'"),
        position: 'row_number() OVER (ORDER BY nspname, relname)',
      },
      from: `pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid IN ${chosen}`,
    },
    columns: {
      fields: {
        table: 'attrelid',
        name: 'attname',
        type: 'format_type(atttypid, atttypmod)',
        default: 'pg_get_expr(adbin, adrelid)',
        isGenerated: flag("attgenerated <> ''"),
        isAuto: flag("attidentity <> '' OR pg_get_expr(adbin, adrelid) LIKE 'nextval(%'"),
        isPrimary: flag('attnum = ANY (conkey)'),
        isReadable: flag("has_column_privilege(attrelid, attnum, 'SELECT')"),
        position: 'attnum',
      },
      from: `pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
        LEFT JOIN pg_constraint ON conrelid = attrelid AND contype = 'p'
        WHERE attrelid IN ${chosen} AND attnum > 0 AND NOT attisdropped`,
    },
    indexes: {
      fields: {
        table: 'indrelid',
        name: 'indexrelid',
        column: 'attname',
        isUnique: flag('indisunique'),
        isPartial: flag('indpred IS NOT NULL'),
        position: 'part',
      },
      from: `pg_index CROSS JOIN generate_series(0, indnkeyatts - 1) AS part
        LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[part]
        WHERE indrelid IN ${chosen} AND indisvalid`,
    },
    references:
      only && !withReferrers
        ? undefined
        : {
            fields: {
              name: 'conname',
              table: 'conrelid',
              tableName: '(SELECT relname FROM pg_class WHERE oid = conrelid)',
              column: 'a.attname',
              toTable: 'confrelid',
              toColumn: 'b.attname',
              position: 'row_number() OVER (ORDER BY conname, conrelid, confrelid, part)',
            },
            from: `pg_constraint CROSS JOIN unnest(conkey, confkey) WITH ORDINALITY AS pair (x, y, part)
              JOIN pg_attribute a ON a.attrelid = conrelid AND a.attnum = x
              JOIN pg_attribute b ON b.attrelid = confrelid AND b.attnum = y
              WHERE contype = 'f' ${only ? `AND conparentid = 0 AND confrelid IN ${chosen}` : ''}`,
          },
  });
  return {
    tables: tables.map((row) => ({
      id: row.id,
      schema: row.schema,
      name: row.name,
      rows: Number(row.rows),
      bytes: Number(row.bytes),
      parent: row.parent,
      takesUniqueIndex: Boolean(row.isPlain),
      hasRowSecurity: Boolean(row.hasRowSecurity),
      reachedBy: {
        hasTenants: Boolean(row.hasTenants),
        isPathSet: Boolean(row.isPathSet),
        isSerializable: Boolean(row.isSerializable),
      },
    })),
    columns: columns.map(({ table, name, type, ...row }) => ({
      table,
      name,
      type,
      max: MAXIMA[type],
      itemMax: type.endsWith('[]') ? MAXIMA[type.slice(0, -2)] : undefined,
      default: row.default,
      isAuto: Boolean(row.isAuto),
      isGenerated: Boolean(row.isGenerated),
      isPrimary: Boolean(row.isPrimary),
      isReadable: Boolean(row.isReadable),
    })),
    indexes: indexes.map((row) => ({
      ...row,
      isUnique: Boolean(row.isUnique),
      isPartial: Boolean(row.isPartial),
    })),
    references,
  };
}

/** Selects as `seq` the sequence that numbers the column $2 of the table $1. */
export const SEQUENCE_OF_COLUMN = `SELECT COALESCE(
  (SELECT refobjid FROM pg_attrdef d JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
     JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid JOIN pg_sequence ON seqrelid = refobjid
   WHERE adrelid = $1::text::regclass AND attname = $2::text LIMIT 1),
  pg_get_serial_sequence($1::text, $2::text)::regclass::oid) AS seq`;
