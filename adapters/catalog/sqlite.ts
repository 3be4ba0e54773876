// SQLite's catalog.
import { groupBy } from '../../src/groups.js';
import { MAX_INT64 } from '../../src/input/integer-id.js';
import { literal } from '../sql/session.js';
import type { CatalogRows } from './catalog.js';
import { type CatalogSession, readLists, type Selection } from './statement.js';

/** D1 refuses any look at its own tables. */
const IS_USER_TABLE = "type = 'table' AND name NOT GLOB 'sqlite_*' AND name NOT GLOB '_cf_*'";

export async function readSqlite(
  session: CatalogSession,
  { only, withReferrers }: Selection,
): Promise<CatalogRows> {
  const text = (value: string) => literal('sqlite', value);
  const all = `(SELECT * FROM pragma_table_list WHERE schema = 'main' AND ${IS_USER_TABLE}) AS t`;
  const inSchema = only?.schema ? `WHERE schema = ${text(only.schema)}` : '';
  const chosen = only
    ? `(SELECT * FROM pragma_table_list(${text(only.table)}) ${inSchema} LIMIT 1) AS t`
    : all;
  // SQLite 3.45, which libsql has, finds nothing if both arguments of a pragma come from a join.
  const table = only?.schema ? `${text(only.table)}, ${text(only.schema)}` : 't.name';
  const referred = only ? `WHERE f."table" = ${text(only.table)} COLLATE NOCASE` : '';
  const { tables, columns, indexes, references } = await readLists(session, {
    tables: {
      fields: { name: 'name', type: 'type', position: 'row_number() OVER (ORDER BY name)' },
      from: chosen,
    },
    columns: {
      fields: {
        t: 't.name',
        hasNoRowid: 'wr',
        isStrict: 'strict',
        name: 'c.name',
        type: 'c.type',
        pk: 'pk',
        hidden: 'hidden',
        default: 'dflt_value',
        position: 'cid',
      },
      from: `${chosen}, pragma_table_xinfo(${table}) AS c`,
    },
    indexes: {
      fields: {
        t: 't.name',
        name: 'l.name',
        column: 'i.name',
        unique: 'l."unique"',
        partial: 'partial',
        position: 'seqno',
      },
      from: `${chosen}, pragma_index_list(${table}) AS l, pragma_index_info(l.name) AS i`,
    },
    references:
      only && !withReferrers
        ? undefined
        : {
            fields: {
              t: 't.name',
              id: 'id',
              from: 'f."from"',
              table: 'f."table"',
              to: 'f."to"',
              position: 'seq',
            },
            from: `${all}, pragma_foreign_key_list(t.name) AS f ${referred}`,
          },
  });
  const keysOf = groupBy(
    columns.filter(({ pk }) => pk !== '0'),
    ({ t }) => t.toLowerCase(),
  );
  const isRowid = ({ t, hasNoRowid, type, pk }: (typeof columns)[number]) =>
    pk === '1' && hasNoRowid === '0' && /^integer$/i.test(type) && keysOf.get(t.toLowerCase())?.length === 1;
  // The rowid is the table's own order, and is listed as no index.
  const rowids = columns
    .filter(isRowid)
    .map(({ t, name }) => ({ t, name: '', column: name, unique: '1', partial: '0' }));

  return {
    tables: tables.map(({ name, type }) => ({
      id: name.toLowerCase(),
      name,
      rows: 0,
      takesUniqueIndex: type === 'table',
    })),
    columns: columns.map((row) => ({
      table: row.t.toLowerCase(),
      name: row.name,
      // A strict table has no bigint, and spells it "int".
      type: row.isStrict === '1' && /^int$/i.test(row.type) ? 'bigint' : row.type.toLowerCase(),
      max: /int/i.test(row.type) ? MAX_INT64 : undefined,
      isAuto: isRowid(row),
      isGenerated: row.hidden !== '0',
      default: row.default,
      isPrimary: row.pk !== '0',
      isReadable: true,
    })),
    indexes: [...rowids, ...indexes].map((row) => ({
      table: row.t.toLowerCase(),
      name: row.name,
      column: row.column,
      isUnique: row.unique === '1',
      isPartial: row.partial === '1',
    })),
    references: references.map((row) => ({
      name: row.id,
      table: row.t.toLowerCase(),
      tableName: row.t,
      column: row.from,
      toTable: row.table.toLowerCase(),
      // A reference that names no column means the primary key.
      toColumn:
        row.to ??
        keysOf.get(row.table.toLowerCase())?.find(({ pk }) => Number(pk) === Number(row.position) + 1)
          ?.name ??
        '',
    })),
  };
}
