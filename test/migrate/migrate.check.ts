import { createTickets } from 'keyflake';
import { expect, onTestFinished, test } from 'vitest';
import { describeOn, freshDatabase, SQL, sql, storeAt } from '../support/databases.js';
import { autoKey, migration, refusal, rows, run, runScript } from './support.js';

const BIG = '312590077454712837';
const ORDERS = '"Shop\'s Orders"';
const TABLES = [ORDERS, 'line', 'parcel', 'audit'];

/** Keys 1 and 2 are stored, and 3 was deleted. */
async function shop(kind) {
  const url = await freshDatabase(kind);
  await run(
    url,
    `CREATE TABLE ${ORDERS} ("Order Id" ${autoKey(kind)}, parent INT, total SMALLINT DEFAULT 7 NOT NULL,
       CONSTRAINT "own parent" FOREIGN KEY (parent) REFERENCES ${ORDERS} ("Order Id") ON DELETE SET NULL);
     CREATE TABLE line (ord INT NOT NULL, n INT NOT NULL, PRIMARY KEY (ord, n),
       CONSTRAINT of_order FOREIGN KEY (ord) REFERENCES ${ORDERS} ("Order Id") ON DELETE CASCADE);
     CREATE TABLE parcel (id ${autoKey(kind)}, ord INT, n INT, FOREIGN KEY (ord, n) REFERENCES line (ord, n) ON DELETE CASCADE);
     CREATE TABLE audit (subject INT DEFAULT 0);
     CREATE INDEX by_total ON ${ORDERS} (total, parent);
     CREATE VIEW totals AS SELECT "Order Id" AS id, total FROM ${ORDERS};
     CREATE VIEW large AS SELECT id FROM totals WHERE total > 5;
     INSERT INTO ${ORDERS} (parent) VALUES (NULL), (1), (1); DELETE FROM ${ORDERS} WHERE "Order Id" = 3;
     INSERT INTO line VALUES (1, 1), (2, 1); INSERT INTO parcel (ord, n) VALUES (1, 1), (2, 1); DELETE FROM parcel WHERE id = 2;
     ${
       kind === 'postgres'
         ? `CREATE FUNCTION note() RETURNS TRIGGER LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (NEW.ord); RETURN NULL; END';
            CREATE TRIGGER noted AFTER INSERT ON line FOR EACH ROW WHEN (NEW.ord > 0) EXECUTE FUNCTION note()`
         : 'CREATE TRIGGER noted AFTER INSERT ON line FOR EACH ROW BEGIN INSERT INTO audit VALUES (NEW.ord); END'
     }`,
  );
  return url;
}

const contents = async (url) =>
  JSON.stringify(
    await Promise.all(TABLES.map((table) => rows(url, `SELECT * FROM ${table} ORDER BY 1`))),
    (_, value) => (typeof value === 'number' ? `${value}` : value),
  );
const nextTicket = async (url, name) =>
  createTickets({ store: await storeAt(url), name, strict: true }).next();

describeOn([...SQL, 'mariadb'], 'keyflake migrate', (kind) => {
  test('widens a key and all that refers to it, and keeps the rest', async () => {
    const url = await shop(kind);
    const before = await contents(url);
    const script = await migration(
      url,
      '--table',
      " shop's orders ",
      '--also',
      'AUDIT.subject',
      '--to',
      'Snowflakes',
    );
    expect(script).toMatch(/^-- +(public\.)?parcel \((about \d+|no) rows.*\): ord$/m);
    await runScript(url, script);
    expect(await contents(url)).toBe(before);

    await expect(run(url, `INSERT INTO ${ORDERS} (total) VALUES (1)`)).rejects.toThrow(/null|default value/i);
    await run(
      url,
      `INSERT INTO ${ORDERS} ("Order Id", parent) VALUES (${BIG}, ${BIG}); INSERT INTO line VALUES (${BIG}, 1); INSERT INTO parcel (ord, n) VALUES (${BIG}, 1)`,
    );
    expect(await rows(url, 'SELECT id FROM large WHERE id > 2')).toEqual([{ id: BIG }]);
    expect(await rows(url, 'SELECT subject FROM audit')).toEqual([{ subject: BIG }]);
    await expect(run(url, 'INSERT INTO line VALUES (99, 1)')).rejects.toThrow(/foreign key/i);
    await expect(run(url, `CREATE INDEX by_total ON ${ORDERS} (total)`)).rejects.toThrow(/by_total/);
    await run(url, `DELETE FROM ${ORDERS} WHERE "Order Id" = 1`);
    expect(
      await rows(url, 'SELECT ord FROM parcel WHERE id = 3 UNION ALL SELECT ord FROM parcel WHERE id < 3'),
    ).toEqual([{ ord: BIG }]);
    expect(await migration(url, '--table', ORDERS, '--to', 'snowflake')).toContain('No table is rewritten');
  });

  test('starts tickets above the old counter, as it is when the migration runs', async () => {
    const url = await shop(kind);
    const script = await migration(url, '--table', ORDERS, '--to', 'ticket');
    await run(url, `INSERT INTO ${ORDERS} (total) VALUES (1); DELETE FROM ${ORDERS} WHERE total = 1`);
    await runScript(url, script);
    expect(await nextTicket(url, "Shop's Orders.Order Id")).toBe(5n);
  });

  test('refuses by name, and prints nothing', async () => {
    const url = await freshDatabase(kind);
    await run(
      url,
      `CREATE TABLE a (id ${autoKey(kind)}, code CHAR(3)); CREATE TABLE pair (x INT, y INT, PRIMARY KEY (x, y))`,
    );
    for (const [args, message] of [
      [['--table', 'b'], /"b" names nothing/],
      [['--table', 'pair'], /pair has no primary key of one column/],
      [['--table', 'a', '--also', 'a.code'], /a\.code is of type char/],
      [['--table', 'a', '--step', 'switch'], /run --step widen first/],
    ])
      expect(await refusal(url, ...args)).toMatch(message);
  });
});

describeOn(['mysql', 'mariadb'], 'keyflake migrate', (kind) => {
  const definitions = async (url) =>
    (await Promise.all(TABLES.map((table) => rows(url, `SHOW CREATE TABLE ${table}`))))
      .map(([row]) => row['Create Table'])
      .join('\n');

  test('finishes a run that stopped at any statement, and changes only the types', async () => {
    const url = await shop(kind);
    await run(url, `ALTER TABLE parcel MODIFY ord INT DEFAULT NULL COMMENT 'it''s AUTO_INCREMENT, \\\\ int'`);
    const [before, stored] = [await definitions(url), await contents(url)];
    const script = await migration(url, '--table', ORDERS, '--to', 'ticket');
    const statements = script.split(/;\n/);
    for (let stop = 4; stop < statements.length; stop += 4)
      await runScript(url, statements.slice(0, stop).join(';\n'));
    await runScript(url, script);
    const expected = before.replace(
      /`(Order Id|parent|ord)` int(\(11\))?/g,
      (_, name, width) => `\`${name}\` bigint${width ? '(20)' : ''}`,
    );
    expect(await definitions(url)).toBe(
      expected.replace(' AUTO_INCREMENT,', ',').replace(' AUTO_INCREMENT=4', ''),
    );
    expect([await contents(url), await nextTicket(url, "Shop's Orders.Order Id")]).toEqual([stored, 4n]);
  });

  test('follows a foreign key from another database, and says that writers cannot be mixed', async () => {
    const [url, other] = [await shop(kind), await freshDatabase(kind)];
    await run(
      other,
      `CREATE TABLE far (ord INT, FOREIGN KEY (ord) REFERENCES ${new URL(url).pathname.slice(1)}.${ORDERS} ("Order Id"))`,
    );
    const script = await migration(url, '--table', ORDERS, '--to', 'snowflake', '--step', 'widen');
    expect(script).toContain('NOT beside old writers');
    await runScript(url, script);
    await run(url, `INSERT INTO ${ORDERS} (total) VALUES (1)`);
    await runScript(url, await migration(url, '--table', ORDERS, '--to', 'snowflake', '--step', 'switch'));
    expect((await sql(other, 'SHOW CREATE TABLE far'))[0]['Create Table']).toMatch(
      /`ord` bigint[\s\S]*FOREIGN KEY/,
    );
    await expect(run(url, `INSERT INTO ${ORDERS} (total) VALUES (1)`)).rejects.toThrow(/default value/);
  });
});

describeOn(['postgres'], 'keyflake migrate', (kind) => {
  test('carries over views, grants, policies, rules and partitions, in other schemas too', async () => {
    const url = await freshDatabase(kind);
    const role = new URL(url).pathname.slice(1);
    onTestFinished(() => sql(url, `DROP OWNED BY ${role} CASCADE; DROP ROLE ${role}`));
    await run(
      url,
      `CREATE ROLE ${role}; CREATE SCHEMA "B b"; CREATE TABLE a (id INT GENERATED ALWAYS AS IDENTITY PRIMARY KEY); INSERT INTO a DEFAULT VALUES;
       CREATE TABLE "B b".log (a INT, day INT) PARTITION BY LIST (day); CREATE TABLE "B b".log1 PARTITION OF "B b".log FOR VALUES IN (1);
       ALTER TABLE "B b".log1 ADD FOREIGN KEY (a) REFERENCES a; CREATE INDEX "it's mine" ON "B b".log1 (a); CREATE INDEX whole ON "B b".log (a);
       CREATE VIEW v WITH (security_barrier) AS SELECT a FROM "B b".log1; CREATE MATERIALIZED VIEW m AS SELECT id FROM a LEFT JOIN v ON v.a = id;
       CREATE UNIQUE INDEX on_m ON m (id); COMMENT ON VIEW v IS 'it''s'; COMMENT ON COLUMN v.a IS 'column'; ALTER VIEW v ALTER a SET DEFAULT 4;
       GRANT SELECT, UPDATE (a) ON v TO ${role}; ALTER MATERIALIZED VIEW m OWNER TO ${role}; GRANT SELECT ON a, v TO ${role};
       CREATE RULE r AS ON DELETE TO v DO INSTEAD NOTHING; CREATE POLICY p ON a AS RESTRICTIVE FOR UPDATE TO ${role} USING (id > 0) WITH CHECK (id > 1);
       CREATE TRIGGER t BEFORE UPDATE OF id ON a FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger(); ALTER TABLE a DISABLE TRIGGER t;
       ALTER DEFAULT PRIVILEGES GRANT DELETE ON TABLES TO ${role}`,
    );
    const facts = () =>
      Promise.all(
        [
          "SELECT relname, relowner, ARRAY(SELECT unnest(relacl)::text EXCEPT SELECT unnest(acldefault('r', relowner))::text) AS acl, reloptions, obj_description(oid), col_description(oid, 1) FROM pg_class WHERE relname IN ('v', 'm', 'on_m') ORDER BY 1",
          "SELECT attacl::text, atthasdef FROM pg_attribute WHERE attrelid = 'v'::regclass AND attnum > 0",
          'TABLE pg_policies',
          "SELECT indexdef FROM pg_indexes WHERE schemaname = 'B b' ORDER BY 1",
          "SELECT definition FROM pg_rules WHERE rulename = 'r'",
          "SELECT pg_get_triggerdef(oid), tgenabled FROM pg_trigger WHERE tgname = 't'",
          'SELECT id::text FROM m',
        ].map((query) => sql(url, query)),
      );
    const before = await facts();
    await runScript(url, await migration(url, '--table', 'a', '--to', 'snowflake'));
    expect(await facts()).toEqual(before);
    await run(url, `INSERT INTO a VALUES (${BIG}); INSERT INTO "B b".log VALUES (${BIG}, 1)`);
    expect(await sql(url, 'TABLE v')).toEqual([{ a: BIG }]);
  });

  test.each([
    ['CREATE TABLE b (a INT REFERENCES a, twice BIGINT GENERATED ALWAYS AS (a * 2) STORED)', /column twice/],
    ['CREATE TABLE b (a INT REFERENCES a) PARTITION BY HASH (a)', /partition key of public\.b/],
    [
      "CREATE VIEW v AS TABLE a; CREATE FUNCTION f() RETURNS SETOF v LANGUAGE sql AS 'TABLE v'",
      /function public\.f/,
    ],
  ])('refuses what it cannot carry over: %s', async (statements, message) => {
    const url = await freshDatabase(kind);
    await run(url, `CREATE TABLE a (id SERIAL PRIMARY KEY); ${statements}`);
    expect(await refusal(url, '--table', 'a')).toMatch(message);
  });

  test.each(['SERIAL', 'INT GENERATED ALWAYS AS IDENTITY'])(
    'between two steps, old writers on %s stay below the tickets',
    async (type) => {
      const url = await freshDatabase(kind);
      const oldWrite = () => run(url, 'INSERT INTO a DEFAULT VALUES');
      await run(url, `CREATE TABLE a (id ${type} PRIMARY KEY)`);
      await oldWrite();
      await runScript(
        url,
        await migration(url, '--table', 'a', '--to', 'ticket', '--step', 'widen', '--headroom', '2'),
      );
      await run(url, `INSERT INTO a VALUES (${await nextTicket(url, 'a.id')})`);
      await Promise.all([oldWrite(), oldWrite()]);
      await expect(oldWrite()).rejects.toThrow(/maximum value/);
      await runScript(url, await migration(url, '--table', 'a', '--to', 'ticket', '--step', 'switch'));
      expect([await nextTicket(url, 'a.id'), await sql(url, 'TABLE pg_sequence')]).toEqual([5n, []]);
    },
  );
});

test('on SQLite, a migration inside a transaction with foreign keys on stops before it deletes a row', async () => {
  const url = await shop('sqlite');
  const before = await contents(url);
  const script = await migration(url, '--table', ORDERS, '--to', 'snowflake');
  await expect(runScript(url, `BEGIN; ${script.replace('BEGIN;', '')}`)).rejects.toThrow(
    /foreign keys must be off/,
  );
  expect(await contents(url)).toBe(before);
  expect(await refusal(url, '--table', ORDERS, '--step', 'widen')).toMatch(/old writers cannot go on/);
});
