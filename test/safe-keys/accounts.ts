import { randomBytes } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { sql } from '../support/databases.js';

/** A new account with no privileges, which is dropped after the test. */
export async function accountOn(kind, url) {
  const name = `keyflake_${randomBytes(6).toString('hex')}`;
  await sql(url, `CREATE USER ${name} ${kind === 'postgres' ? 'PASSWORD' : 'IDENTIFIED BY'} 'pw'`);
  onTestFinished(() => sql(url, `${kind === 'postgres' ? `DROP OWNED BY ${name};` : ''} DROP USER ${name}`));
  return { name, url: url.replace(/\/\/.*@/, `//${name}:pw@`) };
}
