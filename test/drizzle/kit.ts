import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { succeed } from '../support/helpers.js';

/** Points drizzle-kit in the folder `cwd` at its schema.ts and at the database, and returns a way to run it. */
export function drizzleKitIn(cwd, kind, url) {
  const config = {
    dialect: kind === 'postgres' ? 'postgresql' : kind,
    schema: './schema.ts',
    dbCredentials: { url: url.replace('sqlite:', 'file:') },
    tablesFilter: ['!keyflake_*'],
    ...(kind === 'postgres' && { schemaFilter: ['public'] }),
  };
  writeFileSync(join(cwd, 'drizzle.config.ts'), `export default ${JSON.stringify(config)};`);
  return (...args) => succeed(resolve('node_modules/.bin/drizzle-kit'), args, { cwd });
}
