// How far a column that numbers itself has got.
import { literal, valuesOfRows } from '../sql/session.js';
import { quote } from '../stores/dialects/index.js';
import { textOf } from '../stores/statements.js';
import type { ColumnAddress } from './column-facts.js';
import { SEQUENCE_OF_COLUMN } from './postgres.js';
import type { CatalogSession } from './statement.js';

export interface Numbering {
  /** The last number that it gave. Undefined if this account may not know. */
  last?: bigint;
  /** PostgreSQL: where its sequence ends. */
  end?: bigint;
}

/** Undefined for a plain rowid, which keeps no count of its own. */
export async function readNumbering(
  session: CatalogSession,
  { schema, table, column }: ColumnAddress,
): Promise<Numbering | undefined> {
  const { dialect } = session;
  const rowOf = async (sql: string, columns: number, values: string[] = []) =>
    valuesOfRows(await session.query(sql, values), columns)[0]?.map((value) =>
      value == null ? undefined : textOf(value),
    );

  if (dialect === 'postgres') {
    const sql = `SELECT CAST(CASE WHEN has_sequence_privilege(seq, 'SELECT, USAGE')
        THEN COALESCE(pg_sequence_last_value(seq), 0) END AS text) AS last, CAST(seqmax AS text) AS max
      FROM (${SEQUENCE_OF_COLUMN}) AS s JOIN pg_sequence ON seqrelid = seq`;
    const [last, end] = (await rowOf(sql, 2, [quote(dialect, schema, table), column])) ?? [];
    return {
      last: last === undefined ? undefined : BigInt(last),
      end: end === undefined ? undefined : BigInt(end),
    };
  }
  if (dialect === 'mysql') {
    // The catalog's own figure may be a day old.
    const [, definition = ''] = (await rowOf(`SHOW CREATE TABLE ${quote(dialect, schema, table)}`, 2)) ?? [];
    const [, next = 1] = /^\) .*?\bAUTO_INCREMENT=(\d+)/m.exec(definition) ?? [];
    return { last: BigInt(next) - 1n };
  }
  const named = (name: string) => quote(dialect, schema, name);
  const isCounted = `SELECT 1 AS one FROM ${named('sqlite_master')}
    WHERE name = ${literal(dialect, table)} COLLATE NOCASE AND sql LIKE '%AUTOINCREMENT%'
      AND EXISTS (SELECT 1 FROM ${named('sqlite_master')} WHERE name = 'sqlite_sequence')`;
  if (!(await rowOf(isCounted, 1))) return undefined;
  const sql = `SELECT CAST(seq AS TEXT) AS last FROM ${named('sqlite_sequence')} WHERE name = ${literal(dialect, table)} COLLATE NOCASE`;
  return { last: BigInt((await rowOf(sql, 1))?.[0] ?? 0) };
}
