import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { migration, refusal, rows, run } from '../migrate/support.js';
import { describeOn, freshDatabase, projectScratchFolder, SQL } from '../support/databases.js';
import { drizzleKitIn } from './kit.js';

const BIG = '312590077454712837';
/** The prefix of the imports, and the old key and foreign key. */
const OLD = {
  sqlite: ['sqlite', 'core.integer().primaryKey({ autoIncrement: true })', 'core.integer()'],
  mysql: ['mysql', 'core.serial().primaryKey()', "core.bigint({ mode: 'number', unsigned: true })"],
  postgres: ['pg', 'core.serial().primaryKey()', 'core.integer()'],
};

describeOn(SQL, 'migrate --drizzle', (kind) => {
  test('drizzle-kit runs the migration, and then finds nothing to do', async () => {
    const [cwd, url, [prefix, oldKey, oldReference]] = [
      projectScratchFolder(),
      await freshDatabase(kind),
      OLD[kind],
    ];
    const declare = (key, reference) =>
      writeFileSync(
        join(cwd, 'schema.ts'),
        `import * as core from 'drizzle-orm/${prefix}-core';
         import { ${prefix}Key as key } from 'keyflake/drizzle';
         export const orders = core.${prefix}Table('orders', { id: ${key} });
         export const line = core.${prefix}Table('line', { ord: ${reference}.references(() => orders.id, { onDelete: 'cascade' }) });`,
      );
    const kit = drizzleKitIn(cwd, kind, url);
    const flags = ['--table', 'orders', '--drizzle', join(cwd, 'drizzle')];
    declare(oldKey, oldReference);
    await kit('generate');
    await kit('migrate');
    await run(url, 'INSERT INTO orders VALUES (5); INSERT INTO line VALUES (5)');
    expect(await migration(url, '--all', '--to', 'ticket')).toContain('Use --drizzle');
    expect(await refusal(url, ...flags)).toMatch(/drizzle-kit generate/);

    declare("key('ticket').primaryKey()", "key.ref('ticket')");
    await kit('generate');
    await migration(url, ...flags, '--to', 'ticket');
    await kit('migrate');
    expect(await kit('generate')).toMatch(/No schema changes/);
    if (kind !== 'sqlite') expect(await kit('push')).toMatch(/No changes detected/);
    await run(url, `INSERT INTO orders VALUES (${BIG}); INSERT INTO line VALUES (${BIG})`);
    expect(await rows(url, 'SELECT ord FROM line ORDER BY 1')).toEqual([{ ord: '5' }, { ord: BIG }]);
  });
});
