import Database from 'better-sqlite3';
import mysql from 'mysql2/promise';
import { expect } from 'vitest';
import { sql } from '../support/databases.js';
import { keyflake } from '../support/helpers.js';

/** Runs many statements on one connection, as the database's own client would. Double quotes are names. */
export async function runScript(url, script, { ansi = false } = {}) {
  if (url.startsWith('postgres')) return void (await sql(url, script));
  if (url.startsWith('sqlite:')) {
    const db = new Database(url.slice('sqlite:'.length));
    try {
      db.exec(script);
    } finally {
      db.close();
    }
    return;
  }
  const connection = await mysql.createConnection({ uri: url, multipleStatements: true });
  await connection.query(ansi ? script.replaceAll('"', '`') : script).finally(() => connection.end());
}

export const run = (url, script) => runScript(url, script, { ansi: true });
export const rows = (url, query) => sql(url, url.startsWith('mysql') ? query.replaceAll('"', '`') : query);

export async function migration(url, ...args) {
  const { code, stdout, stderr } = await keyflake(['migrate', '--db', url, ...args]);
  expect(code, stderr).toBe(0);
  return stdout;
}

export const autoKey = (kind) =>
  ({ sqlite: 'INTEGER PRIMARY KEY AUTOINCREMENT', postgres: 'SERIAL PRIMARY KEY' })[kind] ??
  'INT AUTO_INCREMENT PRIMARY KEY';
