import { KeyflakeError } from '../../src/errors.js';
import type { CatalogRows } from './catalog.js';
import type { Reader } from './reader.js';

const BITS: Record<string, bigint> = { tinyint: 7n, smallint: 15n, mediumint: 23n, int: 31n, bigint: 63n };

/** The current database, and any other that foreign keys join to it. */
export async function readMysql(reader: Reader): Promise<CatalogRows> {
  const home = (await reader.all<'name'>('SELECT DATABASE() AS name'))[0]?.name;
  if (!home)
    throw new KeyflakeError('INVALID_OPTION', 'The URL names no database. Add one, as in mysql://host/shop.');
  const links = await reader.all<'a' | 'b'>(
    `SELECT DISTINCT CONSTRAINT_SCHEMA AS a, UNIQUE_CONSTRAINT_SCHEMA AS b FROM information_schema.REFERENTIAL_CONSTRAINTS
     WHERE CONSTRAINT_SCHEMA <> UNIQUE_CONSTRAINT_SCHEMA`,
  );
  const schemas = new Set([home]);
  for (const schema of schemas)
    for (const { a, b } of links) if (a === schema || b === schema) schemas.add(a).add(b);
  const select = <Name extends string>(sql: string) => reader.all<Name | 's' | 't'>(sql, [[...schemas]]);
  const idOf = ({ s, t }: { s: string; t: string }) => JSON.stringify([s, t]);

  const tables = await select<'n' | 'bytes'>(
    `SELECT TABLE_SCHEMA AS s, TABLE_NAME AS t, TABLE_ROWS AS n, DATA_LENGTH + INDEX_LENGTH AS bytes
     FROM information_schema.TABLES WHERE TABLE_SCHEMA IN (?) AND TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED')`,
  );
  const columns = await select<'name' | 'type' | 'base' | 'extra' | 'k' | 'expression'>(
    `SELECT TABLE_SCHEMA AS s, TABLE_NAME AS t, COLUMN_NAME AS name, COLUMN_TYPE AS type, DATA_TYPE AS base, EXTRA AS extra, COLUMN_KEY AS k,
       COLUMN_DEFAULT AS expression
     FROM information_schema.COLUMNS WHERE TABLE_SCHEMA IN (?) ORDER BY ORDINAL_POSITION`,
  );
  const references = await select<'name' | 'c' | 'ts' | 'tt' | 'tc'>(
    `SELECT TABLE_SCHEMA AS s, TABLE_NAME AS t, CONSTRAINT_NAME AS name, COLUMN_NAME AS c,
       REFERENCED_TABLE_SCHEMA AS ts, REFERENCED_TABLE_NAME AS tt, REFERENCED_COLUMN_NAME AS tc
     FROM information_schema.KEY_COLUMN_USAGE WHERE TABLE_SCHEMA IN (?) AND REFERENCED_TABLE_NAME IS NOT NULL ORDER BY ORDINAL_POSITION`,
  );
  return {
    searchPath: [undefined],
    tables: tables.map((row) => ({
      id: idOf(row),
      schema: row.s === home ? undefined : row.s,
      name: row.t,
      rows: Number(row.n ?? 0),
      bytes: Number(row.bytes ?? 0),
    })),
    columns: columns.map((row) => {
      const bits = BITS[row.base];
      return {
        table: idOf(row),
        name: row.name,
        type: row.type,
        max: bits && 2n ** (row.type.includes('unsigned') ? bits + 1n : bits) - 1n,
        isAuto: /auto_increment/.test(row.extra),
        isGenerated: /(VIRTUAL|STORED) GENERATED/.test(row.extra),
        default: row.expression,
        isPrimary: row.k === 'PRI',
      };
    }),
    references: references.map((row) => ({
      name: row.name,
      table: idOf(row),
      column: row.c,
      toTable: idOf({ s: row.ts, t: row.tt }),
      toColumn: row.tc,
    })),
  };
}
