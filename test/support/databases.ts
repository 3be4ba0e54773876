import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { MongoClient } from 'mongodb';
import { describe, onTestFinished } from 'vitest';
import { parseDatabaseUrl } from '../../adapters/stores/database-url.js';
import { openStore } from '../../adapters/stores/open.js';
import { sql } from './statement.js';

export { sql };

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

/** The same database under a label of its own, so that its store shares no connection with another. */
export function apart(url) {
  const label = randomBytes(6).toString('hex');
  const setting = { mysql: `connectAttributes={"label":"${label}"}`, postgres: `application_name=${label}` }[
    parseDatabaseUrl(url).kind
  ];
  return setting ? `${url}${url.includes('?') ? '&' : '?'}${setting}` : url;
}

/** The same database, for SQL that names the store's tables without their schema. */
export const inStore = (url) =>
  url.startsWith('postgres')
    ? `${url}${url.includes('?') ? '&' : '?'}options=-c search_path=keyflake,public`
    : url;

export async function storeAt(url) {
  const { store, close } = await openStore(parseDatabaseUrl(apart(url)));
  onTestFinished(close);
  return store;
}

export async function heldLeases(url) {
  const { leases } = await (await storeAt(url)).readLeases('default');
  return leases.filter((row) => row.owner !== '');
}
