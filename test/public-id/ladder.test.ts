// One small app climbs the ladder: hide the ids, widen the column, take snowflakes. Only the key's declaration changes.
import { eq } from 'drizzle-orm';
import * as my from 'drizzle-orm/mysql-core';
import * as pg from 'drizzle-orm/pg-core';
import * as lite from 'drizzle-orm/sqlite-core';
import * as drizzle from 'keyflake/drizzle';
import * as typeorm from 'keyflake/typeorm';
import { EntitySchema } from 'typeorm';
import { expect, test } from 'vitest';
import { DIALECTS, openDrizzle } from '../drizzle/open.js';
import { describeOn, freshDatabase, SQL, sql } from '../support/databases.js';
import { keyflake } from '../support/helpers.js';
import { mysqlScript, sqlScript } from '../support/statement.js';
import { openDataSource } from '../typeorm/support.js';
import { idsOf, secret } from './support.js';

const publicIds = { secret, prefixes: { User: 'usr' } };
const PUBLIC = { as: 'public', publicName: 'User' };
const NUMBERED = {
  sqlite: 'INTEGER PRIMARY KEY AUTOINCREMENT',
  mysql: 'INT AUTO_INCREMENT PRIMARY KEY',
  postgres: 'SERIAL PRIMARY KEY',
};

const DRIZZLE_KEYS = {
  sqlite: [() => lite.integer().primaryKey(), () => lite.integer().primaryKey()],
  mysql: [
    () => my.int().autoincrement().primaryKey(),
    () => my.bigint({ mode: 'number' }).autoincrement().primaryKey(),
  ],
  postgres: [() => pg.serial().primaryKey(), () => pg.bigserial({ mode: 'number' }).primaryKey()],
};

const APPS = {
  TypeORM: {
    rungs: () => [
      typeorm.keyColumn('increment', PUBLIC),
      typeorm.keyColumn('increment', { ...PUBLIC, type: 'bigint' }),
      typeorm.keyColumn('snowflake', PUBLIC),
    ],
    async open(_kind, url, id) {
      const User = new EntitySchema({
        name: 'users',
        columns: { id, name: { type: 'varchar' }, boss: { type: 'int', nullable: true } },
        relations: { above: { type: 'many-to-one', target: 'users', joinColumn: { name: 'boss' } } },
      });
      const source = await openDataSource(url, [User], { synchronize: false }, { publicIds });
      return {
        add: async (name, boss) => (await source.manager.save(User, { name, boss })).id,
        get: (text) => source.manager.findOneBy(User, { id: typeorm.keysOf(source).parseId(User, text) }),
        close: () => source.destroy(),
      };
    },
  },
  Drizzle: {
    rungs: (kind) => [
      ...DRIZZLE_KEYS[kind].map((key) => drizzle.asPublic(key(), { publicName: 'User' })),
      DIALECTS[kind].key({ kind: 'snowflake', ...PUBLIC }).primaryKey(),
    ],
    async open(kind, url, id) {
      const { table, text, integer } = DIALECTS[kind];
      const users = table('users', {
        id,
        name: text(),
        boss: drizzle.asPublic(integer()).references(() => users.id),
      });
      const { db, close } = await openDrizzle(kind, url, { users }, { publicIds });
      const reported = (insert) => (kind === 'mysql' ? insert.$returningId() : insert.returning());
      return {
        add: async (name, boss) => (await reported(db.insert(users).values({ name, boss })))[0].id,
        get: async (given) =>
          (
            await db
              .select()
              .from(users)
              .where(eq(users.id, drizzle.keysOf(db).parseId(users, given)))
          )[0],
        close,
      };
    },
  },
};

describeOn(SQL, 'the ladder', (kind) => {
  test.each(Object.keys(APPS))('%s keeps every URL', async (name) => {
    const url = await freshDatabase(kind);
    await sql(
      url,
      `CREATE TABLE users (id ${NUMBERED[kind]}, name VARCHAR(20), boss INTEGER, FOREIGN KEY (boss) REFERENCES users (id))`,
    );
    async function migrate(step) {
      const { stdout } = await keyflake([
        'migrate',
        '--db',
        url,
        '--table',
        'users',
        '--to',
        'snowflake',
        '--step',
        step,
      ]);
      await (kind === 'mysql' ? mysqlScript : sqlScript)(url, stdout);
    }

    const rows = [];
    for (const [rung, key] of APPS[name].rungs(kind).entries()) {
      if (rung > 0) await migrate(rung === 1 ? 'widen' : 'switch');
      const app = await APPS[name].open(kind, url, key);
      for (const each of ['first', 'second']) {
        const row = { name: `${each} ${rung}`, boss: rows.at(-1)?.id ?? null };
        rows.push({ id: await app.add(row.name, row.boss), ...row });
      }
      expect(await Promise.all(rows.map(({ id }) => app.get(id)))).toEqual(rows);
      await app.close();
    }
    const keys = rows.map(({ id }) => idsOf('User', { prefix: 'usr' }).decode(id));
    expect(keys.slice(0, 4)).toEqual([1n, 2n, 3n, 4n]);
    expect(keys[4]).toBeGreaterThan(2n ** 53n);
  });
});
