// Nothing is left behind: no narrow id, no old default, no orphan, and no rule that a new key would break.
import mysql from 'mysql2/promise';
import { expect, test } from 'vitest';
import { describeOn, freshDatabase, SQL, sql } from '../support/databases.js';
import { doctor } from '../support/doctor.js';
import { autoKey, migration, refusal, rows, run, runScript } from './support.js';

const BIG = '312590077454712837';
const A = ['--table', 'a', '--to', 'snowflake'];

async function database(kind, statements) {
  const url = await freshDatabase(kind);
  await run(url, statements.replaceAll('<key>', autoKey(kind)));
  return url;
}

describeOn([...SQL, 'mariadb'], 'keyflake migrate', (kind) => {
  const FORUM = `CREATE TABLE users (id <key>, parent_id INT); CREATE TABLE group_users (id <key>);
    CREATE TABLE posts (id <key>, "lastUserId" INT, group_user_id INT, deleted_by_id INT, target_id INT, target_type CHAR(9), paid INT, user_count INT)`;

  test('lists the columns that probably hold its keys, ready for --also, which also takes a pattern', async () => {
    const url = await database(kind, FORUM);
    const leftNarrow = async (...also) => {
      const script = await migration(url, '--table', 'users', '--to', 'snowflake', ...also);
      return /^-- +--also (.*)/m.exec(script)?.[1].replaceAll('public.', '').split(' ').sort();
    };
    const listed = await leftNarrow();
    expect(listed).toEqual(['posts.deleted_by_id', 'posts.lastUserId', 'posts.target_id', 'users.parent_id']);
    expect(await leftNarrow('--also', ...listed)).toBeUndefined();
    expect(await leftNarrow('--also', ' POSTS.*_ID ')).toEqual(['posts.lastUserId', 'users.parent_id']);
    expect(await refusal(url, '--table', 'users', '--also', '*.nope')).toMatch(/fits no integer column/);
  });

  test.skipIf(kind === 'sqlite')(
    'doctor calls such a column serious once its key has outgrown it',
    async () => {
      const url = await database(kind, 'CREATE TABLE users (id <key>); CREATE TABLE posts (user_id INT)');
      expect(await doctor(url)).toEqual({ code: 0, found: ['note probable-reference users.id'] });
      await runScript(url, await migration(url, '--all', '--to', 'snowflake'));
      expect(await doctor(url)).toEqual({ code: 0, found: ['warning probable-reference posts.user_id'] });
      await run(url, `INSERT INTO users VALUES (${BIG})`);
      expect(await doctor(url)).toEqual({ code: 2, found: ['serious probable-reference posts.user_id'] });
    },
  );

  test("--all takes every numbered table, and leaves a migration tool's own", async () => {
    const url = await database(
      kind,
      `${FORUM}; CREATE TABLE migrations (id <key>); CREATE TABLE code (id INT PRIMARY KEY)`,
    );
    const [, moved] = /Moves (.*) to/.exec(await migration(url, '--all', '--to', 'ticket'));
    expect(moved.replaceAll('public.', '').split(', ').sort()).toEqual([
      'group_users.id',
      'posts.id',
      'users.id',
    ]);
  });

  test('refuses a check that a snowflake would fail', async () => {
    const url = await database(
      kind,
      'CREATE TABLE a (id <key>); CREATE TABLE b (a INT, CHECK (a < 1000), FOREIGN KEY (a) REFERENCES a (id))',
    );
    expect(await refusal(url, '--table', 'a')).toMatch(/would refuse a (snowflake|new key)/);
  });

  test('names a trigger that inserts into the table', async () => {
    const trigger =
      kind === 'postgres'
        ? "CREATE FUNCTION adds() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO a (n) VALUES (1); RETURN NULL; END'"
        : 'CREATE TRIGGER adds AFTER INSERT ON b FOR EACH ROW BEGIN INSERT INTO a (n) VALUES (1); END';
    const url = await database(kind, `CREATE TABLE a (id <key>, n INT); CREATE TABLE b (n INT); ${trigger}`);
    expect(await migration(url, ...A)).toMatch(/These insert into a table .*adds/);
  });

  test('stops before it changes anything if the schema is not the one that it was written for', async () => {
    const url = await database(kind, 'CREATE TABLE a (id <key>, n INT)');
    const script = await migration(url, ...A);
    await run(url, 'ALTER TABLE a ADD b INT; CREATE TABLE late (a INT, FOREIGN KEY (a) REFERENCES a (id))');
    await expect(runScript(url, script)).rejects.toThrow(/write it again/i);
    await run(url, 'INSERT INTO a (n) VALUES (1)');
  });
});

const OLD_DEFAULTS = {
  postgres: [
    "CREATE SEQUENCE s; CREATE TABLE a (id INT PRIMARY KEY DEFAULT nextval('s'::text), n INT)",
    "CREATE SEQUENCE s; CREATE FUNCTION f() RETURNS bigint LANGUAGE sql AS 'SELECT nextval(''s'')'; CREATE TABLE a (id BIGINT PRIMARY KEY DEFAULT f(), n INT)",
  ],
  mysql: ["CREATE TABLE a (id BIGINT PRIMARY KEY DEFAULT (UUID_SHORT()) COMMENT 'kept', n INT)"],
  mariadb: ['CREATE SEQUENCE s; CREATE TABLE a (id INT PRIMARY KEY DEFAULT NEXTVAL(s), n INT)'],
};

describeOn(Object.keys(OLD_DEFAULTS), 'keyflake migrate', (kind) => {
  test.each(OLD_DEFAULTS[kind])('removes any default that makes keys: %s', async (statements) => {
    const url = await database(kind, statements);
    await runScript(url, await migration(url, '--table', 'a', '--to', 'ticket'));
    await expect(run(url, 'INSERT INTO a (n) VALUES (1)')).rejects.toThrow(/null|default value/i);
  });
});

describeOn(['postgres'], 'keyflake migrate', (kind) => {
  test.each(['SERIAL', 'SMALLSERIAL', 'INT GENERATED BY DEFAULT AS IDENTITY'])(
    '--step widen lets %s pass 32 bits',
    async (type) => {
      const url = await database(kind, `CREATE TABLE a (id ${type} PRIMARY KEY, ids INT[])`);
      await runScript(url, await migration(url, ...A, '--also', 'a.ids', '--step', 'widen'));
      await run(url, "SELECT setval('a_id_seq', 2147483647)");
      expect(await sql(url, `INSERT INTO a (ids) VALUES ('{${BIG}}') RETURNING *`)).toEqual([
        { id: '2147483648', ids: [BIG] },
      ]);
    },
  );

  test('names a function that uses the sequence, and points a large table to --online', async () => {
    const url = await database(
      kind,
      `CREATE TABLE a (id <key>); CREATE FUNCTION peek() RETURNS bigint LANGUAGE sql AS 'SELECT currval(''a_id_seq'')';
       UPDATE pg_class SET reltuples = 2e6 WHERE relname = 'a'`,
    );
    expect(await migration(url, ...A)).toMatch(/add --online[\s\S]*sequence that is dropped.*peek/);
  });

  test.each([
    ['CREATE TABLE a (id <key>); CREATE TABLE old (was a)', /old\.was is of the row type/],
    ["CREATE TABLE a (id <key>); CREATE INDEX i ON a (repeat('x', id))", /index public\.i would refuse/],
    [
      'CREATE TABLE a (id BIGSERIAL PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE a1 PARTITION OF a FOR VALUES FROM (0) TO (100)',
      /No partition of public\.a/,
    ],
  ])('refuses first: %s', async (statements, message) => {
    expect(await refusal(await database(kind, statements), '--table', 'a')).toMatch(message);
  });
});

describeOn(['mysql', 'mariadb'], 'keyflake migrate', (kind) => {
  const FAMILY = `SET sql_mode = ''; CREATE TABLE a (id <key>, at DATETIME NOT NULL DEFAULT '0000-00-00 00:00:00');
    CREATE TABLE b (a INT, FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE); INSERT INTO a (id) VALUES (1), (2); INSERT INTO b VALUES (1), (2)`;
  const cut = (script) => script.indexOf('ALTER TABLE `a`\n');

  test('keeps a writer out while the foreign keys are off, and takes zero dates', async () => {
    const url = await database(kind, FAMILY);
    const script = await migration(url, ...A, '--step', 'widen');
    const connection = await mysql.createConnection({ uri: url, multipleStatements: true });
    await connection.query(script.slice(0, cut(script)));
    const deleting = run(url, 'DELETE FROM a WHERE id = 1');
    await expect
      .poll(async () => JSON.stringify(await sql(url, 'SHOW PROCESSLIST')))
      .toMatch(/Waiting for table metadata lock/);
    await connection.query(script.slice(cut(script))).finally(() => connection.end());
    await deleting;
    expect(await rows(url, 'SELECT a FROM b')).toEqual([{ a: '2' }]);
  });

  test('ends loudly if orphans were made while a run had stopped', async () => {
    const url = await database(kind, FAMILY);
    const script = await migration(url, ...A);
    await runScript(url, script.slice(0, cut(script)));
    await run(url, 'DELETE FROM a WHERE id = 1');
    await expect(runScript(url, script)).rejects.toThrow(/b has rows with no parent/);
    await run(url, 'DELETE FROM b WHERE a = 1');
    await runScript(url, script);
  });

  test.each([
    [
      'CREATE TABLE a (id <key>) PARTITION BY RANGE (id) (PARTITION p VALUES LESS THAN (100))',
      /No partition of a/,
    ],
    ...(kind === 'mysql'
      ? [
          [
            'CREATE TABLE a (id INT PRIMARY KEY, KEY short ((CAST(id AS CHAR(10)))))',
            /would refuse a snowflake/,
          ],
          [
            'SET sql_generate_invisible_primary_key = ON; CREATE TABLE a (n INT)',
            /my_row_id is a key that MySQL made/,
          ],
        ]
      : []),
  ])('refuses first: %s', async (statements, message) => {
    expect(await refusal(await database(kind, statements), '--table', 'a')).toMatch(message);
  });

  test.runIf(kind === 'mariadb')('sees a table with history, and migrates it', async () => {
    const url = await database(
      kind,
      'CREATE TABLE a (id <key>) WITH SYSTEM VERSIONING; INSERT INTO a VALUES (2100000000)',
    );
    expect((await doctor(url)).found).toEqual(['serious key-near-limit a.id']);
    await runScript(url, await migration(url, ...A));
    await run(url, `INSERT INTO a VALUES (${BIG})`);
  });
});

describeOn(['sqlite'], 'keyflake migrate', (kind) => {
  test.each([
    'CREATE VIEW v AS SELECT rowid FROM a',
    'CREATE TRIGGER v AFTER INSERT ON a BEGIN UPDATE a SET t = 1 WHERE rowid = NEW.id + 0 AND _rowid_ > 0; END',
    'CREATE TRIGGER v AFTER INSERT ON a BEGIN UPDATE a SET t = 1 WHERE rowid = NEW.id; END',
    "CREATE VIRTUAL TABLE v USING fts5(t, content='a', content_rowid='rowid')",
  ])('refuses what relies on the rowid: %s', async (statement) => {
    const url = await database(kind, `CREATE TABLE a (id <key>, t TEXT); ${statement}`);
    expect(await refusal(url, '--table', 'a')).toMatch(/v relies on the rowid/);
  });

  test("takes a strict table, and a full-text index that goes by the key's name", async () => {
    const url = await database(
      kind,
      `CREATE TABLE a (id <key>, t TEXT) STRICT; CREATE VIRTUAL TABLE v USING fts5(t, content='a', content_rowid='id');
       CREATE TRIGGER feed AFTER INSERT ON a BEGIN INSERT INTO v (rowid, t) VALUES (NEW.id, NEW.t); END`,
    );
    await runScript(url, await migration(url, ...A));
    await run(url, `INSERT INTO a VALUES (${BIG}, 'word')`);
    expect(await rows(url, "SELECT rowid FROM v WHERE v MATCH 'word'")).toEqual([{ rowid: BIG }]);
    expect(await migration(url, ...A)).toContain('No table is rewritten');
  });

  test('two migrations to tickets run on one connection', async () => {
    const url = await database(kind, 'CREATE TABLE a (id <key>); CREATE TABLE b (id <key>)');
    const scripts = [
      await migration(url, '--table', 'a', '--to', 'ticket'),
      await migration(url, '--table', 'b', '--to', 'ticket'),
    ];
    await runScript(url, scripts.join('').replace(/DETACH.*/g, ''));
    expect(await rows(`${url}.keyflake`, 'SELECT name FROM keyflake_counters')).toHaveLength(2);
  });
});
