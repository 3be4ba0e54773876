import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startPostgres } from '../../cli/bench/servers/postgres.js';
import { run, runScript } from '../migrate/support.js';
import { describeOn, freshDatabase, projectScratchFolder, sql } from '../support/databases.js';
import { expectDistinct, succeed } from '../support/helpers.js';
import { locate, startStandby } from '../support/servers.js';
import { addDefault, itemDatabase, numbers, SERVERS, SHIFT, schemaScript } from './support.js';

describeOn(SERVERS, 'one statement', (kind) => {
  const count = kind === 'postgres' ? 1_000_000 : 100_000;
  test(`gives ${count} rows their keys`, async () => {
    const url = await itemDatabase(kind);
    await run(url, `INSERT INTO item (n) ${numbers(count)}`);
    expect(await sql(url, 'SELECT COUNT(DISTINCT id) AS n FROM item')).toEqual([{ n: `${count}` }]);
  });
});

describeOn(['postgres'], 'with the default', (kind) => {
  test('COPY gives keys', async () => {
    const url = await itemDatabase(kind);
    await succeed('psql', ['-X', url, '-c', 'COPY item (n) FROM STDIN'], { input: '1\n2\n3\n' });
    expectDistinct(
      (await sql(url, 'SELECT id FROM item')).map(({ id }) => id),
      3,
    );
  });

  test('drizzle-kit makes it, finds nothing the second time, and leaves its function whole', async () => {
    const [cwd, url] = [projectScratchFolder(), await freshDatabase(kind)];
    writeFileSync(
      join(cwd, 'schema.ts'),
      `import { pgTable } from 'drizzle-orm/pg-core';
       import { pgKey } from 'keyflake/drizzle';
       export const item = pgTable('item', {
         id: pgKey({ kind: 'snowflake', inDatabase: true }).primaryKey(),
         token: pgKey({ kind: 'uuidv7', inDatabase: true }),
       });`,
    );
    const config = {
      dialect: 'postgresql',
      schema: './schema.ts',
      dbCredentials: { url },
      tablesFilter: ['!keyflake_*'],
      schemaFilter: ['public'],
    };
    writeFileSync(join(cwd, 'drizzle.config.ts'), `export default ${JSON.stringify(config)};`);
    const kit = (...args) => succeed(resolve('node_modules/.bin/drizzle-kit'), args, { cwd });
    await runScript(url, await schemaScript(url, '--functions'));
    await kit('generate');
    expect(await kit('generate')).toMatch(/No schema changes/);
    await kit('push', '--force');
    expect(await kit('push', '--force')).toMatch(/No changes detected/);
    expect(await sql(url, 'INSERT INTO item DEFAULT VALUES RETURNING id')).toEqual([
      { id: expect.stringMatching(/^\d{18}/) },
    ]);
  });

  test('Prisma makes it, and finds no difference the second time', async () => {
    const [cwd, url] = [projectScratchFolder(), await freshDatabase(kind)];
    const env = { ...process.env, CHECKPOINT_DISABLE: '1' };
    const prisma = (...args) =>
      succeed('node', [resolve('node_modules/prisma/build/index.js'), ...args], { cwd, env });
    writeFileSync(
      join(cwd, 'schema.prisma'),
      `datasource db {\n provider = "postgresql"\n}
       model Item {\n id BigInt @id @default(dbgenerated("keyflake_snowflake()"))\n}`,
    );
    const config = {
      datasource: { url },
      experimental: { externalTables: true },
      tables: { external: ['public.keyflake_leases', 'public.keyflake_counters'] },
    };
    writeFileSync(join(cwd, 'prisma.config.ts'), `export default ${JSON.stringify(config)};`);
    mkdirSync(join(cwd, 'migrations/0_keyflake'), { recursive: true });
    writeFileSync(join(cwd, 'migrations/0_keyflake/migration.sql'), await schemaScript(url, '--functions'));
    await prisma('migrate', 'dev', '--name', 'first');
    await prisma('migrate', 'dev', '--name', 'second');
    expect(readdirSync(join(cwd, 'migrations')).filter((name) => name.includes('second'))).toEqual([]);
    expect(await sql(url, 'INSERT INTO "Item" DEFAULT VALUES RETURNING id')).toEqual([
      { id: expect.stringMatching(/^\d{18}/) },
    ]);
  });
});

test.runIf(locate('postgres'))(
  'a promoted replica whose clock is behind repeats none of the ids that it missed',
  async () => {
    const primary = await startPostgres();
    onTestFinished(() => primary.stop());
    await run(primary.url, 'CREATE TABLE item (id BIGINT PRIMARY KEY)');
    await addDefault(primary.url, 'item');
    const take = async ({ url }) =>
      (await sql(url, 'SELECT keyflake_snowflake() AS id FROM generate_series(1, 1000)')).map(({ id }) => id);
    await take(primary);
    // As if the clock had been half a minute ahead.
    await sql(
      primary.url,
      `SELECT setval(${SHIFT}, pg_sequence_last_value(${SHIFT}) + (30000::bigint << 20))`,
    );
    const standby = await startStandby(new URL(primary.url));
    onTestFinished(() => standby.stop());
    await sql(standby.url, 'SELECT pg_promote()');
    expectDistinct([...(await take(primary)), ...(await take(standby))], 2000);
  },
);
