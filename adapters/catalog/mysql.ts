// The catalog of MySQL and MariaDB.
import { literal } from '../sql/session.js';
import type { CatalogRows } from './catalog.js';
import { type CatalogSession, flag, readLists, type Selection } from './statement.js';

const BITS: Record<string, bigint> = { tinyint: 7n, smallint: 15n, mediumint: 23n, int: 31n, bigint: 63n };

const text = (value: string) => literal('mysql', value);
const idOf = (schema: string, table: string) => JSON.stringify([schema, table]);

export async function readMysql(
  session: CatalogSession,
  { only, withReferrers, schemas = [] }: Selection,
): Promise<CatalogRows> {
  const inSchema = `TABLE_SCHEMA ${only ? `= ${only.schema ? text(only.schema) : 'DATABASE()'}` : `IN (${schemas.map(text)})`}`;
  const chosen = only ? `${inSchema} AND TABLE_NAME = ${text(only.table)}` : inSchema;
  const address = { s: 'TABLE_SCHEMA', t: 'TABLE_NAME' };
  const isTable = "TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED')";
  const referred = only ? `= ${text(only.table)} AND REFERENCED_TABLE_SCHEMA = TABLE_SCHEMA` : 'IS NOT NULL';
  const { tables, columns, indexes, references } = await readLists(session, {
    tables: {
      fields: {
        ...address,
        isHome: flag('TABLE_SCHEMA = DATABASE()'),
        // Asking for statistics has MySQL keep them for a day, also for other readers.
        rows: only ? 'NULL' : 'TABLE_ROWS',
        bytes: only ? 'NULL' : 'DATA_LENGTH + INDEX_LENGTH',
        isPlain: flag(`${isTable} AND CREATE_OPTIONS NOT LIKE '%partitioned%'`),
      },
      from: `information_schema.TABLES WHERE ${chosen} ${only ? '' : `AND ${isTable}`}`,
    },
    columns: {
      fields: {
        ...address,
        name: 'COLUMN_NAME',
        type: 'COLUMN_TYPE',
        base: 'DATA_TYPE',
        extra: 'EXTRA',
        key: 'COLUMN_KEY',
        default: 'COLUMN_DEFAULT',
        privileges: 'PRIVILEGES',
        position: 'ORDINAL_POSITION',
      },
      from: `information_schema.COLUMNS WHERE ${chosen}`,
    },
    indexes: {
      fields: {
        ...address,
        name: 'INDEX_NAME',
        column: 'COLUMN_NAME',
        mayRepeat: 'NON_UNIQUE',
        position: 'SEQ_IN_INDEX',
      },
      from: `information_schema.STATISTICS WHERE ${chosen}`,
    },
    references:
      only && !withReferrers
        ? undefined
        : {
            fields: {
              ...address,
              name: 'CONSTRAINT_NAME',
              column: 'COLUMN_NAME',
              toSchema: 'REFERENCED_TABLE_SCHEMA',
              toTable: 'REFERENCED_TABLE_NAME',
              toColumn: 'REFERENCED_COLUMN_NAME',
              position: 'ORDINAL_POSITION',
            },
            from: `information_schema.KEY_COLUMN_USAGE WHERE ${inSchema} AND REFERENCED_TABLE_NAME ${referred}`,
          },
  });
  return {
    tables: tables.map((row) => ({
      id: idOf(row.s, row.t),
      schema: row.isHome ? undefined : row.s,
      name: row.t,
      rows: Number(row.rows ?? 0),
      bytes: only ? undefined : Number(row.bytes ?? 0),
      takesUniqueIndex: Boolean(row.isPlain),
    })),
    columns: columns.map((row) => {
      const bits = BITS[row.base];
      return {
        table: idOf(row.s, row.t),
        name: row.name,
        type: row.type,
        max: bits && 2n ** (row.type.includes('unsigned') ? bits + 1n : bits) - 1n,
        isAuto: /auto_increment/.test(row.extra),
        isGenerated: /(VIRTUAL|STORED) GENERATED/.test(row.extra),
        default: row.default,
        isPrimary: row.key === 'PRI',
        isReadable: /select/i.test(row.privileges ?? 'select'),
      };
    }),
    indexes: indexes.map((row) => ({
      table: idOf(row.s, row.t),
      name: row.name,
      column: row.column,
      isUnique: row.mayRepeat === '0',
      isPartial: false,
    })),
    references: references.map((row) => ({
      name: row.name,
      table: idOf(row.s, row.t),
      tableName: row.t,
      column: row.column,
      toTable: idOf(row.toSchema, row.toTable),
      toColumn: row.toColumn,
    })),
  };
}
