import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { keyColumn } from 'keyflake/typeorm';
import { EntitySchema } from 'typeorm';
import { expect, test } from 'vitest';
import { describeOn, freshDatabase, projectScratchFolder, SQL } from '../support/databases.js';
import { run as exec, succeed, tsx, typed } from '../support/helpers.js';
import { connectionOptions, openDataSource } from '../typeorm/support.js';
import { autoKey, migration, rows, run } from './support.js';

/** A tree with a closure table, and a junction to another entity. `key` is the source of the id column. */
const dataSourceFile = (url, key, folder) => `
  import { keyColumn, withKeys } from 'keyflake/typeorm';
  import { DataSource, EntitySchema } from 'typeorm';
  const Topic = new EntitySchema({
    name: 'Topic', columns: { id: ${key} }, trees: [{ type: 'closure-table' }],
    relations: {
      parent: { type: 'many-to-one', target: 'Topic', treeParent: true, onDelete: 'CASCADE' },
      tags: { type: 'many-to-many', target: 'Tag', joinTable: true },
    },
  });
  const Tag = new EntitySchema({ name: 'Tag', columns: { id: { type: 'int', primary: true, generated: true } } });
  export default new DataSource(withKeys({ ...${JSON.stringify(connectionOptions(url))}, entities: [Topic, Tag], migrations: [${JSON.stringify(`${folder}/*Keys.ts`)}] }));`;

describeOn(SQL, 'with the ORM', (kind) => {
  test("TypeORM's CLI is kept from dropping keys, runs the migration, and then finds nothing to generate", async () => {
    const [url, folder] = [await freshDatabase(kind), projectScratchFolder()];
    const typeorm = (...args) =>
      exec(...tsx('node_modules/typeorm/cli.js', [...args, '-d', join(folder, 'source.mjs')]));
    const declare = (key) => writeFileSync(join(folder, 'source.mjs'), dataSourceFile(url, key, folder));
    declare("{ type: 'int', primary: true, generated: true }");
    expect(await typeorm('schema:sync')).toMatchObject({ code: 0 });
    await run(url, 'INSERT INTO topic (id) VALUES (5); INSERT INTO topic_closure VALUES (5, 5)');

    declare("keyColumn('ticket')");
    if (kind !== 'sqlite') {
      const refused = await typeorm('migration:generate', join(folder, 'Drop'));
      expect(refused.stdout + refused.stderr).toMatch(
        /would drop .*topic\.id.*keyflake migrate .*--table topic --to ticket/,
      );
      expect(readdirSync(folder)).toEqual(['source.mjs']);
    }
    await migration(url, '--table', 'topic', '--to', 'ticket', '--typeorm', folder);
    expect(await typeorm('migration:run')).toMatchObject({ code: 0 });
    const { stdout, stderr } = await typeorm('migration:generate', '--dryrun', join(folder, 'Next'));
    expect(stdout + stderr).toContain('No changes in database schema');
    expect(await rows(url, 'SELECT * FROM topic_closure')).toEqual([
      { id_ancestor: '5', id_descendant: '5' },
    ]);
  });

  test("Prisma's CLI runs the migration, and then finds no difference", async () => {
    const [url, cwd] = [await freshDatabase(kind), projectScratchFolder()];
    const env = { ...process.env, CHECKPOINT_DISABLE: '1' };
    const prisma = (...args) =>
      succeed('node', [resolve('node_modules/prisma/build/index.js'), ...args], { cwd, env });
    const other =
      kind === 'postgres'
        ? ['schemas = ["public", "sales"]', '@@schema("public")', '@@schema("sales")']
        : ['', '', ''];
    const declare = (type, fill) =>
      writeFileSync(
        join(cwd, 'schema.prisma'),
        `datasource db {\n provider = "${kind.replace('postgres', 'postgresql')}"\n ${other[0]}\n}
        model Order {\n id ${type} @id @default(${fill}())\n lines Line[]\n tags Tag[]\n ${other[2]}\n}
        model Tag {\n id Int @id @default(autoincrement())\n orders Order[]\n ${other[2]}\n}
        model Line {\n id Int @id @default(autoincrement())\n orderId ${type}\n order Order @relation(fields: [orderId], references: [id], onDelete: Cascade)\n ${other[1]}\n}`,
      );
    writeFileSync(
      join(cwd, 'prisma.config.ts'),
      `export default { datasource: { url: ${JSON.stringify(url.replace('sqlite:', 'file:'))} } };`,
    );
    declare('Int', 'autoincrement');
    await prisma('migrate', 'dev', '--name', 'first');
    await run(
      url,
      `INSERT INTO ${kind === 'postgres' ? 'sales.' : ''}"Order" VALUES (5); INSERT INTO "Line" ("orderId") VALUES (5)`,
    );

    declare('BigInt', 'dbgenerated');
    const written = await migration(
      url,
      '--table',
      'Order',
      '--to',
      'snowflake',
      '--prisma',
      join(cwd, 'migrations'),
    );
    expect(readFileSync(/Wrote (.*)/.exec(written)[1], 'utf8')).toContain('bigint');
    expect(await prisma('migrate', 'dev', '--name', 'next')).toContain('keyflake_keys');
    expect(readdirSync(join(cwd, 'migrations')).filter((name) => name.includes('next'))).toEqual([]);
    expect(await rows(url, 'SELECT "orderId" FROM "Line"')).toEqual([{ orderId: '5' }]);
  });
});

describeOn(['postgres', 'mysql'], 'a Prisma migration', (kind) => {
  test(kind === 'postgres' ? 'that fails tells why' : 'makes triggers that a dump can restore', async () => {
    const [url, cwd] = [await freshDatabase(kind), projectScratchFolder()];
    writeFileSync(
      join(cwd, 'schema.prisma'),
      `datasource db {\n provider = "${kind.replace('postgres', 'postgresql')}"\n}`,
    );
    writeFileSync(
      join(cwd, 'prisma.config.ts'),
      `export default { datasource: { url: ${JSON.stringify(url)} } };`,
    );
    const deploy = () =>
      exec('node', [resolve('node_modules/prisma/build/index.js'), 'migrate', 'deploy'], { cwd });
    await deploy();
    await run(url, `CREATE TABLE a (id ${autoKey(kind)}, n INT)`);
    await migration(
      url,
      '--table',
      'a',
      '--to',
      'snowflake',
      '--default',
      '--no-last-insert-id',
      '--prisma',
      join(cwd, 'migrations'),
    );
    if (kind === 'postgres') await run(url, 'CREATE VIEW late AS TABLE a');
    const { stdout, stderr } = await deploy();
    expect(stdout + stderr).toMatch(kind === 'postgres' ? /used by a view/ : /successfully applied/);
  });
});

describeOn(['mysql', 'postgres'], 'synchronize', (kind) => {
  test('changes an empty key column, and refuses to drop one with rows', async () => {
    const url = await freshDatabase(kind);
    const open = (id) =>
      openDataSource(url, [
        new EntitySchema({ name: 'Item', columns: { id, n: { type: 'int', nullable: true } } }),
      ]);
    await open({ type: 'smallint', primary: true });
    await (await open(keyColumn('ticket', { type: 'int' }))).manager.save('Item', {});
    await expect(open(keyColumn('snowflake'))).rejects.toEqual(
      typed('UNSUPPORTED', /item\.id.*keyflake migrate/),
    );
    expect(await rows(url, 'SELECT id FROM item')).toEqual([{ id: 1 }]);
  });
});
