import { quote } from '../../adapters/stores/dialects/index.js';
import { MAX_INT64 } from '../../src/input/integer-id.js';
import { type CatalogRows, groupBy } from './catalog.js';
import type { Reader } from './reader.js';

export async function readSqlite(reader: Reader): Promise<CatalogRows> {
  const own =
    "(SELECT name, wr, strict FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite!_%' ESCAPE '!') AS t";
  const tables = await reader.all<'name' | 'wr'>(`SELECT * FROM ${own} ORDER BY name`);
  const columns = await reader.all<'t' | 'wr' | 'strict' | 'name' | 'type' | 'pk' | 'hidden' | 'dflt_value'>(
    `SELECT t.name AS t, wr, strict, c.name, c.type, pk, hidden, dflt_value FROM ${own}, pragma_table_xinfo(t.name) AS c ORDER BY cid`,
  );
  const references = await reader.all<'t' | 'id' | 'seq' | 'from' | 'table' | 'to'>(
    `SELECT t.name AS t, f.* FROM ${own}, pragma_foreign_key_list(t.name) AS f ORDER BY seq`,
  );
  const keysOf = groupBy(
    columns.filter(({ pk }) => pk !== '0'),
    ({ t }) => t.toLowerCase(),
  );
  const isRowid = ({ t, wr, type, pk }: (typeof columns)[number]) =>
    pk === '1' && wr === '0' && /^integer$/i.test(type) && keysOf.get(t.toLowerCase())?.length === 1;
  const counted = new Set(columns.filter(isRowid).map(({ t }) => t));

  /** The last rowid, which costs no scan, unless the rowid is a key that may be any number. */
  async function rowsOf({ name, wr }: (typeof tables)[number]): Promise<number> {
    const table = quote('sqlite', name);
    const isDense = wr === '0' && !counted.has(name);
    const sql = isDense
      ? `SELECT MAX(_rowid_) AS n FROM ${table}`
      : `SELECT COUNT(*) AS n FROM (SELECT 1 FROM ${table} LIMIT 1000000)`;
    return Number((await reader.all<'n'>(sql))[0]?.n ?? 0);
  }

  return {
    searchPath: [undefined],
    tables: await Promise.all(
      tables.map(async (table) => ({
        id: table.name.toLowerCase(),
        name: table.name,
        rows: await rowsOf(table),
      })),
    ),
    columns: columns.map((row) => ({
      table: row.t.toLowerCase(),
      name: row.name,
      // A strict table has no bigint, and spells it "int".
      type: row.strict === '1' && /^int$/i.test(row.type) ? 'bigint' : row.type.toLowerCase(),
      max: /int/i.test(row.type) ? MAX_INT64 : undefined,
      isAuto: isRowid(row),
      isGenerated: row.hidden !== '0',
      default: row.dflt_value,
      isPrimary: row.pk !== '0',
    })),
    references: references.map((row) => ({
      name: row.id,
      table: row.t.toLowerCase(),
      column: row.from,
      toTable: row.table.toLowerCase(),
      // A reference that names no column means the primary key.
      toColumn:
        row.to ??
        keysOf.get(row.table.toLowerCase())?.find(({ pk }) => Number(pk) === Number(row.seq) + 1)?.name ??
        '',
    })),
  };
}
