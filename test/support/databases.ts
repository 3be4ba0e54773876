import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import Database from 'better-sqlite3';
import { MongoClient } from 'mongodb';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { describe, onTestFinished } from 'vitest';
import { parseDatabaseUrl } from '../../adapters/stores/database-url.js';
import { openStore } from '../../adapters/stores/open.js';

export const SQL = ['sqlite', 'mysql', 'postgres'];

const serverUrl = (kind) => process.env[`KEYFLAKE_${kind.toUpperCase()}_URL`];

/** One suite for each database. The global set-up names those that are skipped. */
export function describeOn(kinds, title, body) {
  for (const kind of kinds) {
    describe.skipIf(!['sqlite', 'memory'].includes(kind) && !serverUrl(kind))(`${title} on ${kind}`, () =>
      body(kind),
    );
  }
}

export function scratchFolder(cleanUp = onTestFinished, parent = tmpdir()) {
  const folder = mkdtempSync(join(parent, 'keyflake-test-'));
  cleanUp(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Inside the checkout, so that code there finds the project's packages. */
export function projectScratchFolder() {
  mkdirSync('.cache', { recursive: true });
  return scratchFolder(onTestFinished, resolve('.cache'));
}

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
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(statement).finally(() => client.end())).rows;
}

/** The URL of a new, empty database, which is dropped after the test. */
export async function freshDatabase(kind, cleanUp = onTestFinished) {
  if (kind === 'sqlite') return `sqlite:${join(scratchFolder(cleanUp), 'test.db')}`;
  const name = `keyflake_${randomBytes(6).toString('hex')}`;
  const server = serverUrl(kind);
  const url = server.replace(/^(.+?\/\/[^/?]+)\/?[^?]*/, `$1/${name}`);
  if (kind === 'mongodb') {
    cleanUp(async () => {
      const client = new MongoClient(url);
      await client
        .db()
        .dropDatabase()
        .finally(() => client.close());
    });
  } else {
    await sql(server, `CREATE DATABASE ${name}`);
    cleanUp(() => sql(server, `DROP DATABASE ${name}${kind === 'postgres' ? ' WITH (FORCE)' : ''}`));
  }
  return url;
}

export async function storeAt(url) {
  const { store, close } = await openStore(parseDatabaseUrl(url));
  onTestFinished(close);
  return store;
}

export async function heldLeases(url) {
  const { leases } = await (await storeAt(url)).readLeases('default');
  return leases.filter((row) => row.owner !== '');
}
