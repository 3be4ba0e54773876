import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createTickets } from 'keyflake';
import { expect, test } from 'vitest';
import { describeOn, freshDatabase, projectScratchFolder, SQL, sql, storeAt } from '../support/databases.js';
import { drizzleKitIn } from './kit.js';

const PREFIXES = { sqlite: 'sqlite', mysql: 'mysql', postgres: 'pg' };

const NUMBERED = {
  sqlite: ['integer().primaryKey({ autoIncrement: true })', 'integer()'],
  mysql: ['int().autoincrement().primaryKey()', 'int()'],
  postgres: ['serial().primaryKey()', 'integer().generatedAlwaysAsIdentity()'],
};

describeOn(SQL, 'drizzle-kit', (kind) => {
  test('sees no difference after asPublic', async () => {
    const [cwd, prefix] = [projectScratchFolder(), PREFIXES[kind]];
    const kit = drizzleKitIn(cwd, kind, await freshDatabase(kind));
    function generate(wrap) {
      const [id, other] = NUMBERED[kind].map((column) => wrap(`core.${column}`));
      const boss = wrap(`core.${kind === 'mysql' ? 'int' : 'integer'}().default(1)`);
      writeFileSync(
        join(cwd, 'schema.ts'),
        `import * as core from 'drizzle-orm/${prefix}-core';
         import { asPublic } from 'keyflake/drizzle';
         export const users = core.${prefix}Table('users', { id: ${id}, other: ${other}, boss: ${boss}.references(() => users.id) });`,
      );
      return kit('generate');
    }
    expect(await generate((column) => column)).not.toMatch(/No schema changes/);
    expect(await generate((column) => `asPublic(${column}, { publicName: 'User' })`)).toMatch(
      /No schema changes/,
    );
  });

  test("finds nothing the second time, and leaves keyflake's tables alone", async () => {
    const [cwd, url, prefix] = [projectScratchFolder(), await freshDatabase(kind), PREFIXES[kind]];
    writeFileSync(
      join(cwd, 'schema.ts'),
      `import { ${prefix}Table as table } from 'drizzle-orm/${prefix}-core';
       import { ${prefix}Key as key } from 'keyflake/drizzle';
       export const orders = table('orders', {
         id: key('snowflake').primaryKey(),
         number: key({ kind: 'ticket', as: 'number' }, { type: 'int' }).unique(),
         token: key('uuidv7'),
         label: key({ kind: 'typeid', prefix: 'ord' }),
         own: key(() => 'x', { name: 'own_key', length: 40 }),
       });
       export const lines = table('lines', {
         id: key('ulid').primaryKey(),
         orderId: key.ref('snowflake').references(() => orders.id),
       });`,
    );
    const kit = drizzleKitIn(cwd, kind, url);

    await kit('generate');
    expect(await kit('generate')).toMatch(/No schema changes/);
    expect(
      readdirSync(join(cwd, 'drizzle'), { recursive: true }).filter((name) => name.endsWith('.sql')),
    ).toHaveLength(1);

    await kit('push');
    await createTickets({ store: await storeAt(url), name: 'n', strict: true }).next();
    await sql(url, 'CREATE TABLE keyflake_gapless (name VARCHAR(9) PRIMARY KEY)');
    expect(await kit('push', '--force')).toMatch(/No changes detected/);
    expect(await createTickets({ store: await storeAt(url), name: 'n', strict: true }).next()).toBe(2n);
  });
});
