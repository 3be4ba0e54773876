// What a migration makes again must mean the same, and runs must not harm each other or their readers.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { describeOn, freshDatabase, scratchFolder, sql } from '../support/databases.js';
import { doctor } from '../support/doctor.js';
import { keyflake, times } from '../support/helpers.js';
import { migration, postgresFacts, psql, refusal, run, runScript, startPsql } from './support.js';

const moving = (table) => ['--table', table, '--to', 'snowflake'];
const upTo = (step, script) => `${script.slice(0, script.indexOf(`\\echo '${step}`))}\\endif\n`;

async function database(schema, kind = 'postgres') {
  const url = await freshDatabase(kind);
  await run(url, schema);
  return url;
}

describeOn(['postgres'], 'an online run', () => {
  const TEAMS = `CREATE TABLE teams (id SERIAL PRIMARY KEY, owner INT); INSERT INTO teams (owner) VALUES (7);
    CREATE FUNCTION mine() RETURNS SETOF teams LANGUAGE sql STABLE AS 'TABLE teams'`;

  test.each([
    'CREATE VIEW v AS SELECT id FROM mine()',
    'CREATE VIEW v AS SELECT a FROM teams AS t (a, b)',
    `CREATE VIEW v AS SELECT r.id FROM teams, json_populate_record(NULL::teams, '{"id": 1}') AS r WHERE teams.id = 1`,
    'CREATE VIEW v AS SELECT a FROM (teams CROSS JOIN (SELECT 1 AS n) AS one) AS j (a, b, c)',
    'CREATE TABLE docs (team INT REFERENCES teams); CREATE POLICY v ON docs USING (team IN (SELECT id FROM mine()))',
  ])('is refused where columns are named by position: %s', async (dependent) => {
    const url = await database(`${TEAMS}; ${dependent}`);
    expect(await refusal(url, '--table', 'teams', '--online')).toMatch(/\bv\b.* by position/);
  });

  test('takes a view with lists of other columns', async () => {
    const url = await database(
      `${TEAMS}; CREATE VIEW v AS SELECT id, n, k FROM teams JOIN generate_series(1, 1) AS g (n) ON lower('A') = 'a', json_each('{"k": 1}') AS e (k, x)`,
    );
    await psql(url, await migration(url, ...moving('teams'), '--online'));
    expect(await sql(url, 'TABLE v')).toEqual([{ id: '1', n: 1, k: 'k' }]);
  });

  test('keeps an unvalidated foreign key of a partitioned table, and outlasts transaction_timeout', async ({
    skip,
  }) => {
    const url = await database('CREATE TABLE a (id SERIAL PRIMARY KEY)');
    const [{ server_version_num: version }] = await sql(url, 'SHOW server_version_num');
    if (version < 180_000) skip('It needs PostgreSQL 18, which the newest peers run on.');
    await sql(
      url,
      `CREATE TABLE log (a INT, day INT) PARTITION BY LIST (day); CREATE TABLE log1 PARTITION OF log DEFAULT;
       INSERT INTO log VALUES (9, 1); ALTER TABLE log ADD FOREIGN KEY (a) REFERENCES a NOT VALID`,
    );
    const script = await migration(url, ...moving('a'), '--online', '--pause', '0');
    await psql(url, `SET transaction_timeout = '1s';\n${script}\nSELECT pg_sleep(1.2);`);
    await expect(sql(url, 'INSERT INTO log VALUES (8, 1)')).rejects.toThrow(/violates foreign key/);
  });

  test('is refused where its swap would lock too many partitions', async () => {
    const partitions = times(200, (at) => `CREATE TABLE p${at} PARTITION OF a FOR VALUES IN (${at})`);
    const url = await database(
      `CREATE TABLE a (id SERIAL, day INT) PARTITION BY LIST (day); ${partitions.join(';')}`,
    );
    expect(await refusal(url, '--table', 'a', '--online')).toMatch(/201 tables and partitions/);
  });

  test('that has stopped is named by doctor, and is safe from a second run and its undo', async () => {
    const url =
      await database(`CREATE TABLE customers (id SERIAL PRIMARY KEY); INSERT INTO customers DEFAULT VALUES;
      CREATE TABLE orders (id SERIAL PRIMARY KEY, customer INT NOT NULL REFERENCES customers)`);
    const [first, second] = [
      await migration(url, ...moving('orders'), '--online'),
      await migration(url, ...moving('customers'), '--online'),
    ];
    await psql(url, upTo('3 of 5', first));
    const stopped = await postgresFacts(url);
    expect((await doctor(url)).found).toContain('warning half-done-run orders');

    expect(await refusal(url, '--table', 'customers', '--online')).toMatch(/run on .*orders has begun/);
    expect((await startPsql(url, second).done).stderr).toMatch(/Another online run has begun on .*orders/);
    await psql(url, await migration(url, ...moving('customers'), '--undo'));
    expect(await postgresFacts(url)).toEqual(stopped);
    await sql(url, 'INSERT INTO orders (customer) VALUES (1)');
    await psql(url, first);
    expect(await sql(url, 'SELECT id FROM orders')).toEqual([{ id: '1' }]);
  });

  test('swaps only when no snapshot from before its fill is left', async () => {
    const url = await database(
      `CREATE TABLE a (id BIGSERIAL PRIMARY KEY); CREATE TABLE log (a INT); INSERT INTO log VALUES (7)`,
    );
    const script = await migration(url, ...moving('a'), '--also', 'log.a', '--online');
    const report = new pg.Client(url);
    await report.connect();
    onTestFinished(() => report.end());
    await report.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
    const running = startPsql(url, script).done;
    const isWaiting =
      "SELECT FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'CALL pg_temp.outlive%'";
    await expect.poll(() => sql(url, isWaiting), { timeout: 20_000 }).toHaveLength(1);
    expect((await report.query('SELECT a FROM log')).rows).toEqual([{ a: 7 }]);
    await report.query('COMMIT');
    expect((await running).code).toBe(0);
  });
});

describeOn(['postgres'], 'a widened table', () => {
  const schemaOf = (key) => `
    CREATE TABLE a (id ${key} PRIMARY KEY);
    CREATE TABLE log (a ${key} REFERENCES a, day INT, twice INT GENERATED ALWAYS AS (day * 2) STORED, touched INT DEFAULT 0) PARTITION BY LIST (day);
    CREATE TABLE log1 PARTITION OF log FOR VALUES IN (1); CREATE TABLE log2 PARTITION OF log FOR VALUES IN (2);
    CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.touched := OLD.touched + 1; RETURN NEW; END';
    CREATE TRIGGER listed BEFORE UPDATE OF a ON log FOR EACH ROW EXECUTE FUNCTION touch();
    CREATE TRIGGER generated BEFORE UPDATE OF twice ON log FOR EACH ROW EXECUTE FUNCTION touch();
    ALTER TABLE log2 DISABLE TRIGGER listed;
    CREATE INDEX by_a ON log (a); COMMENT ON INDEX log1_a_idx IS 'own'; ALTER TABLE log1 CLUSTER ON log1_a_idx;
    CREATE INDEX by_size ON a ((ABS(id))); ALTER INDEX by_size ALTER COLUMN 1 SET STATISTICS 7;
    CREATE VIEW frozen AS TABLE a; REVOKE DELETE ON frozen FROM CURRENT_USER;
    INSERT INTO a VALUES (1); INSERT INTO log (a, day) VALUES (1, 1), (1, 2)`;
  const stateOf = async (url) => [await postgresFacts(url), await sql(url, 'TABLE log ORDER BY day')];

  test.each([[[]], [['--online']]])(
    "equals its twin's, with its triggers, partitions, index settings and grants: %j",
    async (flags) => {
      const [url, twin] = [await database(schemaOf('INT')), await database(schemaOf('BIGINT'))];
      await psql(url, await migration(url, ...moving('a'), ...flags));
      expect(await stateOf(url)).toEqual(await stateOf(twin));
    },
  );

  test.each([['snowflake', '--default'], ['ticket']])(
    "is the connection's own, in an ORM's migration to %s",
    async (to, ...flags) => {
      const tables = `CREATE TABLE a (id SERIAL PRIMARY KEY); CREATE TABLE b (a INT REFERENCES a); CREATE VIEW v AS TABLE b;
      INSERT INTO a DEFAULT VALUES`;
      const [url, folder] = [await database(tables), scratchFolder()];
      await migration(url, '--table', 'a', '--to', to, ...flags, '--prisma', folder);
      const script = readFileSync(join(folder, readdirSync(folder)[0], 'migration.sql'), 'utf8');
      await sql(url, `CREATE SCHEMA staging; SET search_path = staging; ${tables}; ${script}`);
      expect(
        await sql(
          url,
          "SELECT DISTINCT table_schema, data_type FROM information_schema.columns WHERE table_name IN ('a', 'b', 'v') ORDER BY 1",
        ),
      ).toEqual([
        { table_schema: 'public', data_type: 'integer' },
        { table_schema: 'staging', data_type: 'bigint' },
      ]);
    },
  );
});

describeOn(['postgres'], "doctor's advice", () => {
  const FULL = `CREATE TABLE a (id SERIAL PRIMARY KEY, n INT); INSERT INTO a VALUES (2000000000, 1);
    UPDATE pg_class SET reltuples = 2e6, relpages = 1 WHERE relname = 'a'`;

  test.each([
    ['SELECT 1', /^keyflake migrate .* --to ticket --online$/],
    ['CREATE VIEW v AS SELECT x FROM a AS t (x, y)', /^keyflake migrate .* --to ticket$/],
    [
      'ALTER TABLE a ADD g BIGINT GENERATED ALWAYS AS (id) STORED',
      /is needed by .* first\. Then: keyflake migrate/,
    ],
  ])('is a command that migrate accepts, or says what comes first: %s', async (change, advice) => {
    const { stdout } = await keyflake(['doctor', '--json', '--db', await database(`${FULL}; ${change}`)]);
    expect(JSON.parse(stdout).find(({ check }) => check === 'key-near-limit').cure).toMatch(advice);
  });
});

describeOn(['mysql'], 'a foreign key to part of a unique key', (kind) => {
  test('is kept', async () => {
    const url = await database(
      `SET restrict_fk_on_non_standard_key = OFF; CREATE TABLE a (id INT AUTO_INCREMENT, tenant INT, PRIMARY KEY (id, tenant));
       CREATE TABLE b (a INT, FOREIGN KEY (a) REFERENCES a (id))`,
      kind,
    );
    await runScript(url, await migration(url, ...moving('a')));
    await expect(run(url, 'INSERT INTO b VALUES (312590077454712837)')).rejects.toThrow(
      /foreign key constraint fails/,
    );
  });
});
