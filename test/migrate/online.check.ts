import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { describeOn, freshDatabase, sql } from '../support/databases.js';
import { liveShop } from './live-shop.js';
import { migration, postgresFacts, psql, refusal, runScript, startPsql } from './support.js';

const ROWS = Number(process.env.KEYFLAKE_ROWS ?? 100_000);
const BIG = '312590077454712837';
const ORDERS = ['--table', 'Shop Orders', '--also', 'bag.ids', '--to', 'snowflake'];

/** One of everything that the swap must bring back. */
const RICH = `
  CREATE SCHEMA "B b";
  CREATE TABLE "Shop Orders" ("Id" INT GENERATED ALWAYS AS IDENTITY (INCREMENT BY 3) CONSTRAINT "it's the key" PRIMARY KEY,
    parent INT REFERENCES "Shop Orders" ON DELETE SET NULL, code TEXT, touched INT DEFAULT 0, CONSTRAINT sane CHECK (parent <> "Id"));
  CREATE TABLE line (ord INT REFERENCES "Shop Orders" ON DELETE CASCADE DEFERRABLE, n INT, PRIMARY KEY (ord, n));
  CREATE TABLE parcel (id SERIAL PRIMARY KEY, ord INT DEFAULT 1, n INT, UNIQUE (n, ord), FOREIGN KEY (ord, n) REFERENCES line);
  CREATE TABLE bag (ids INT[]); CREATE INDEX ON bag USING gin (ids);
  CREATE TABLE "B b".log (ord SERIAL REFERENCES "Shop Orders", day INT, PRIMARY KEY (day, ord), CHECK (ord > 0)) PARTITION BY RANGE (day);
  CREATE TABLE "B b".log1 PARTITION OF "B b".log FOR VALUES FROM (0) TO (10);
  CREATE TABLE "B b".log2 PARTITION OF "B b".log FOR VALUES FROM (10) TO (20) PARTITION BY HASH (day);
  CREATE TABLE "B b".log21 PARTITION OF "B b".log2 FOR VALUES WITH (MODULUS 1, REMAINDER 0);
  CREATE TABLE remark (day INT, ord INT, FOREIGN KEY (day, ord) REFERENCES "B b".log ON DELETE CASCADE);
  CREATE FUNCTION one() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
  CREATE FUNCTION is_fine(bigint) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1 IS NULL OR one() = 1; END';
  ALTER TABLE line ADD CHECK (is_fine(ord));
  CREATE INDEX whole ON "B b".log (ord DESC); CREATE INDEX own ON "B b".log1 (ord) WITH (fillfactor = 70);
  CREATE INDEX partial ON "Shop Orders" (code) INCLUDE ("Id") WHERE parent IS NULL AND code <> 'parent';
  CREATE UNIQUE INDEX expression ON line ((ord::text || '-' || n::text));
  ALTER TABLE line REPLICA IDENTITY USING INDEX line_pkey, CLUSTER ON line_pkey, ALTER ord SET STATISTICS 50;
  CREATE STATISTICS pairs ON ord, n FROM parcel;
  COMMENT ON COLUMN line.ord IS 'it''s :is_due $step$ \\'; COMMENT ON INDEX "B b".own IS 'index'; COMMENT ON CONSTRAINT sane ON "Shop Orders" IS 'check';
  GRANT SELECT (ord) ON line TO PUBLIC; GRANT USAGE ON SEQUENCE "Shop Orders_Id_seq" TO PUBLIC;
  CREATE VIEW counted AS SELECT o."Id", o.code, COUNT(*) FROM "Shop Orders" o JOIN line ON ord = o."Id" GROUP BY o."Id";
  CREATE VIEW above AS SELECT * FROM counted; GRANT SELECT ON above TO PUBLIC;
  CREATE POLICY own ON line USING (ord > 0);
  CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.touched := OLD.touched + 1; RETURN NEW; END';
  CREATE TRIGGER touch BEFORE UPDATE ON "Shop Orders" FOR EACH ROW EXECUTE FUNCTION touch();
  CREATE TRIGGER always BEFORE UPDATE ON "Shop Orders" FOR EACH ROW WHEN (NEW."Id" > 0) EXECUTE FUNCTION touch();
  ALTER TABLE "Shop Orders" ENABLE ALWAYS TRIGGER always;
  INSERT INTO "Shop Orders" (code) SELECT g FROM generate_series(1, 300) AS g; INSERT INTO "Shop Orders" (parent) VALUES (1);
  INSERT INTO line SELECT "Id", 1 FROM "Shop Orders"; INSERT INTO parcel (ord, n) TABLE line; INSERT INTO bag VALUES ('{1,4}'), (NULL);
  INSERT INTO "B b".log SELECT "Id", "Id" % 20 FROM "Shop Orders"; INSERT INTO remark VALUES (1, 1)`;

async function database(schema) {
  const url = await freshDatabase('postgres');
  await sql(url, schema);
  return url;
}

const contents = (url) =>
  Promise.all(
    ['"Shop Orders"', 'line', 'parcel', 'bag', '"B b".log', 'above'].map((table) =>
      sql(url, `SELECT to_jsonb(t)::text AS row FROM ${table} AS t ORDER BY 1`),
    ),
  );

/** The script up to a place between two statements, as a kill would leave it. */
function* beginnings(script) {
  const start = script.indexOf("\\echo '1 of 5");
  for (const { index } of script.matchAll(/^(CALL|CREATE .*CONCURRENTLY|ALTER TABLE .* VALIDATE)/gm)) {
    const head = script.slice(0, index);
    const open = head.split('\n\\if').length - head.split('\n\\endif').length;
    if (index > start) yield head + '\\endif\n'.repeat(open);
  }
}

describeOn(['postgres'], 'migrate --online', () => {
  test('stopped after each step, it ends with the schema of the plain script and the same rows', async () => {
    const [url, plain] = [await database(RICH), await database(RICH)];
    const before = await contents(url);
    const script = await migration(url, ...ORDERS, '--online', '--batch', '100', '--pause', '0');
    expect(script).toMatch(/MB of extra disk[\s\S]*come LAST/);
    const stops = [...beginnings(script)];
    expect(stops.length).toBeGreaterThan(25);
    for (const beginning of stops) await psql(url, beginning);
    expect(await psql(url, script)).toContain('Done.');

    await runScript(url, await migration(url, ...ORDERS, '--step', 'widen'));
    await runScript(plain, await migration(plain, ...ORDERS, '--step', 'widen'));
    // The plain script loses the comment of a partition's index.
    await sql(plain, `COMMENT ON INDEX "B b".own IS 'index'`);
    expect(await postgresFacts(url)).toEqual(await postgresFacts(plain));
    expect(await contents(url)).toEqual(before);
    expect(await sql(url, 'INSERT INTO "Shop Orders" DEFAULT VALUES RETURNING "Id"')).toEqual([
      { Id: '904' },
    ]);
  });

  test('before the swap, --undo takes everything back; after it, it refuses', async () => {
    const url = await database(RICH);
    const [facts, before] = [await postgresFacts(url), await contents(url)];
    const script = await migration(url, ...ORDERS, '--online');
    await psql(url, `${script.slice(0, script.indexOf("\\echo '4 of 5"))}\\endif`);
    expect(await refusal(url, ...ORDERS, '--online')).toMatch(/has begun/);
    const undo = await migration(url, ...ORDERS, '--undo');
    await psql(url, undo);
    expect([await postgresFacts(url), await contents(url)]).toEqual([facts, before]);
    await psql(url, script);
    expect((await startPsql(url, undo).done).stderr).toMatch(/nothing to take back/);
  });

  test('under load and killed in every step, no statement fails, and the rows are those of a twin', {
    timeout: 120_000 + ROWS / 2,
  }, async () => {
    const shop = await liveShop(ROWS);
    const script = await migration(shop.url, '--table', 'orders', '--to', 'snowflake', '--online');
    const started = Date.now();
    for (const step of [1, 2, 3, 4, 5]) {
      const { child, output, done } = startPsql(shop.url, script);
      while (child.exitCode === null && !new RegExp(`[${step}-5] of 5`).test(output.stdout)) await sleep(2);
      await sleep(step === 1 || step === 4 ? 10 : ROWS / 2000);
      child.kill('SIGKILL');
      expect((await done).stderr).not.toMatch(/ERROR/);
    }
    await psql(shop.url, script);
    const seconds = (Date.now() - started) / 1000;
    await sleep(300);
    const { statements, longestMs, errors, live, twin } = await shop.stop();
    console.log(
      `${ROWS} rows in ${seconds} s, beside ${statements} statements; the longest took ${Math.round(longestMs)} ms.`,
    );
    expect({ errors, checksums: live }).toEqual({ errors: [], checksums: twin });
    await sql(
      shop.url,
      `INSERT INTO orders (id, parent, total) VALUES (${BIG}, ${BIG}, 1); INSERT INTO line (order_id, n) VALUES (${BIG}, 1)`,
    );
  });

  test('waits out a long transaction without holding others up, as an owner who is no superuser', async () => {
    const url = await freshDatabase('postgres');
    const role = new URL(url).pathname.slice(1);
    onTestFinished(() => sql(url, `DROP OWNED BY ${role} CASCADE; DROP ROLE ${role}`));
    await sql(url, `CREATE ROLE ${role} LOGIN PASSWORD '${role}'; GRANT ALL ON SCHEMA public TO ${role}`);
    const owner = Object.assign(new URL(url), { username: role, password: role }).href;
    await sql(
      owner,
      `CREATE TABLE a (id SERIAL PRIMARY KEY); INSERT INTO a DEFAULT VALUES;
       CREATE FUNCTION no() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''fired''; END'; CREATE TRIGGER no AFTER UPDATE ON a EXECUTE FUNCTION no()`,
    );
    const script = await migration(owner, '--table', 'a', '--to', 'snowflake', '--online', '--default');
    const holder = new pg.Client(url);
    await holder.connect();
    await holder.query('BEGIN; TABLE a');
    const running = psql(owner, script);
    await expect
      .poll(() => sql(url, "SELECT FROM pg_locks WHERE NOT granted AND relation = 'a'::regclass"), {
        interval: 1,
      })
      .toHaveLength(1);
    for (let insert = 0; insert < 20; insert++)
      await sql(url, "SET lock_timeout = '1s'; INSERT INTO a DEFAULT VALUES");
    await holder.end();
    await running;
    expect(await sql(url, 'INSERT INTO a DEFAULT VALUES RETURNING id')).toEqual([
      { id: expect.stringMatching(/^\d{18}/) },
    ]);
    await expect(sql(url, 'UPDATE a SET id = id')).rejects.toThrow('fired');
  });

  test.each([
    ['before it starts', '1 of 5', 'CREATE INDEX late ON a (id)', /schema has changed.*Write it again/],
    ['before its swap', '4 of 5', 'CREATE INDEX late ON a (id)', /schema has changed.*--undo/],
  ])('stops if the schema changes %s', async (_, step, change, message) => {
    const url = await database('CREATE TABLE a (id SERIAL PRIMARY KEY)');
    const script = await migration(url, '--table', 'a', '--to', 'ticket', '--online');
    const { code, stderr } = await startPsql(
      url,
      script.replace(`\\echo '${step}`, `${change.replace('ON a', 'ON public.a')};\n$&`),
    ).done;
    expect([code, stderr]).toEqual([3, expect.stringMatching(message)]);
  });

  test('a view that cannot take a bigint fails before anything is changed', async () => {
    const url = await database(
      "CREATE TABLE a (id SERIAL PRIMARY KEY); CREATE VIEW v AS SELECT repeat('x', id) FROM a",
    );
    const facts = await postgresFacts(url);
    const { stderr } = await startPsql(
      url,
      await migration(url, '--table', 'a', '--to', 'ticket', '--online'),
    ).done;
    expect([stderr, await postgresFacts(url)]).toEqual([
      expect.stringMatching(/repeat\(text, bigint\) does not exist/),
      facts,
    ]);
  });

  test.each([
    ['CREATE PUBLICATION p FOR TABLE a', /public\.a is published/],
    ['CREATE MATERIALIZED VIEW m AS TABLE a', /VIEW public\.m would be filled again/],
    ['CREATE TABLE b () INHERITS (a)', /public\.b inherits/],
    ['ALTER TABLE a ADD CONSTRAINT later UNIQUE (id) DEFERRABLE', /later is a deferrable/],
    ['CREATE INDEX b ON a USING brin (id int4_bloom_ops)', /public\.b has an operator class/],
    ['ALTER TABLE a ADD CONSTRAINT c CHECK (id > 0) NOT VALID', /c of public\.a is not validated/],
    ['CREATE RULE r AS ON UPDATE TO a DO INSTEAD NOTHING', /r of public\.a is a rule/],
    [
      'CREATE TRIGGER "é" BEFORE UPDATE ON a FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()',
      /fire too late/,
    ],
    [
      "CREATE FUNCTION f() RETURNS void LANGUAGE sql AS 'INSERT INTO a VALUES (1)'",
      /f inserts into public\.a with no list/,
    ],
    [
      `CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO log SELECT NEW.*; RETURN NULL; END';
       CREATE TRIGGER t AFTER INSERT ON a FOR EACH ROW EXECUTE FUNCTION f()`,
      /f inserts NEW/,
    ],
  ])('refuses first: %s', async (statements, message) => {
    const url = await freshDatabase('postgres');
    await sql(url, `CREATE TABLE a (id SERIAL PRIMARY KEY); ${statements}`);
    expect(await refusal(url, '--table', 'a', '--online')).toMatch(message);
  });
});
