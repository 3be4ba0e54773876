import Database from 'better-sqlite3';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { parseDatabaseUrl } from '../../adapters/stores/database-url.js';

/** Runs one statement on a connection of its own. Integers come back as text. */
export async function sql(url, statement) {
  const { kind, location } = parseDatabaseUrl(url);
  if (kind === 'sqlite') {
    const db = new Database(location).defaultSafeIntegers(true);
    const prepared = db.prepare(statement);
    const rows = prepared.reader ? prepared.all() : [prepared.run()];
    db.close();
    return rows.map((row) =>
      Object.fromEntries(
        Object.entries(row).map(([name, value]) => [name, typeof value === 'bigint' ? `${value}` : value]),
      ),
    );
  }
  if (kind === 'mysql') {
    const connection = await mysql.createConnection({
      uri: url,
      supportBigNumbers: true,
      bigNumberStrings: true,
    });
    return (await connection.query(statement).finally(() => connection.end()))[0];
  }
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  return (await client.query(statement).finally(() => client.end())).rows;
}

/** Runs many statements on one connection. */
export async function sqlScript(url, script) {
  const { kind, location } = parseDatabaseUrl(url);
  if (kind === 'sqlite') return new Database(location).exec(`BEGIN; ${script}; COMMIT`).close();
  return kind === 'mysql' ? mysqlScript(url, script) : sql(url, script);
}

/** Reads DELIMITER as the mysql client does. */
export async function mysqlScript(url, script) {
  const connection = await mysql.createConnection({ uri: url, multipleStatements: true });
  try {
    for (const batch of script.split(/;;\nDELIMITER ;\n|DELIMITER ;;\n|(?<=CREATE TRIGGER (?!IF)[^;]*);\n/))
      await connection.query(batch);
  } finally {
    await connection.end();
  }
}
