// Seeded schemas. After a migration only the named columns differ and a snowflake fits; or it refused first.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { describeOn, freshDatabase, SQL, sql } from '../support/databases.js';
import { doctor } from '../support/doctor.js';
import { keyflake } from '../support/helpers.js';
import { autoKey, postgresFacts, psql, rows, run, runScript } from './support.js';

const { KEYFLAKE_CASES = 12, KEYFLAKE_SEED = 1 } = process.env;
const BIG = '312590077454712837';

/** `t` is a table, `c` a column of it that refers to a key, and `n` makes a name unique. */
const FEATURES = {
  index: ({ t, c, n }) => `CREATE INDEX "i ${n}" ON ${t} (note, ${c})`,
  unique: ({ t, c, n }) => `CREATE UNIQUE INDEX u${n} ON ${t} (${c} DESC, note)`,
  view: ({ t, c, n }) => `CREATE VIEW v${n} AS SELECT ${c} AS c, COUNT(*) AS n FROM ${t} GROUP BY ${c}`,
  partial: ({ t, c, n, kind }) =>
    !/^m/.test(kind) && `CREATE INDEX p${n} ON ${t} (note) WHERE ${c} IS NOT NULL`,
  expression: ({ t, c, n, kind }) => kind !== 'mariadb' && `CREATE INDEX e${n} ON ${t} ((ABS(${c})))`,
  overflow: ({ t, c, n, kind }) => kind !== 'mariadb' && `CREATE INDEX o${n} ON ${t} ((${c} * 1000))`,
  generated: ({ t, c, n, kind }) =>
    `ALTER TABLE ${t} ADD g${n} BIGINT GENERATED ALWAYS AS (${c} + 0) ${kind === 'postgres' ? 'STORED' : 'VIRTUAL'}`,
  comment: ({ t, c, kind }) => kind === 'postgres' && `COMMENT ON COLUMN ${t}.${c} IS 'int'`,
};
const WIDE_IN_TWIN = 'INT /* wide */';
const NO_OP = 'FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()';
const POSTGRES_FEATURES = {
  rowFunction: ({ t, c, n }) =>
    `CREATE FUNCTION f${n}() RETURNS SETOF ${t} LANGUAGE sql AS $$ TABLE ${t} $$; CREATE VIEW v${n} AS SELECT ${c} AS c, note FROM f${n}()`,
  aliases: ({ t, n }) => `CREATE VIEW v${n} AS SELECT b, c FROM ${t} AS t (a, b, c)`,
  policy: ({ t, c, n }) =>
    `ALTER TABLE ${t} ENABLE ROW LEVEL SECURITY; CREATE POLICY p${n} ON ${t} USING (${c} = 1)`,
  trigger: ({ t, c, n }) => `CREATE TRIGGER t${n} BEFORE UPDATE OF ${c} ON ${t} ${NO_OP}`,
  grant: ({ t, c }) => `GRANT SELECT (${c}), UPDATE (${c}) ON ${t} TO pg_monitor WITH GRANT OPTION`,
  partitions: ({ t, n, holdsKeys }) =>
    `CREATE TABLE part${n} (r ${holdsKeys ? WIDE_IN_TWIN : 'INT'} REFERENCES ${t}, day INT) PARTITION BY LIST (day);
     CREATE TABLE leaf${n} PARTITION OF part${n} DEFAULT; INSERT INTO part${n} VALUES (1, 1);
     CREATE TRIGGER t BEFORE UPDATE OF r ON part${n} ${NO_OP}; ALTER TABLE leaf${n} DISABLE TRIGGER t;
     CREATE INDEX ON part${n} (r); COMMENT ON INDEX leaf${n}_r_idx IS 'own'`,
  statistics: ({ t, c, n }) =>
    `CREATE INDEX s${n} ON ${t} ((ABS(${c}))); ALTER INDEX s${n} ALTER COLUMN 1 SET STATISTICS 7`,
  readOnlyView: ({ t, c, n }) =>
    `CREATE VIEW v${n} AS SELECT ${c} AS c FROM ${t}; REVOKE DELETE ON v${n} FROM CURRENT_USER`,
};
const USUAL = ['index', 'unique', 'view', 'partial', 'expression', 'comment'];

const tableCase = fc.record({
  name: fc.constantFrom('orders', 'Line Item', "o'brien", 'select', 'größe'),
  key: fc.constantFrom('id', 'Order Id', 'key'),
  column: fc.constantFrom('ref', 'parent id', 'int', 'Ref'),
  /** The table that it refers to, among itself and those before it. */
  target: fc.nat(),
  rule: fc.constantFrom('', 'ON DELETE CASCADE', 'ON DELETE SET NULL'),
  /** The key itself refers to the first table, as in a one-to-one. */
  sharesKey: fc.boolean(),
  features: fc.array(fc.constantFrom(...USUAL, ...USUAL, ...USUAL, 'overflow', 'generated'), {
    maxLength: 3,
  }),
  postgresFeatures: fc.subarray(Object.keys(POSTGRES_FEATURES), { maxLength: 3 }),
});
const schemaCase = fc.record({
  tables: fc.array(tableCase, { minLength: 2, maxLength: 4 }),
  isOnline: fc.boolean(),
  /** The step before which an online run is stopped once. */
  stop: fc.integer({ min: 2, max: 5 }),
  isUndone: fc.boolean(),
});

function build(kind, cases) {
  const tables = cases.map((each, at) => ({
    ...each,
    name: `${each.name}${at}`,
    sharesKey: at > 0 && each.sharesKey,
  }));
  const refer = (column, { name, key }, rule = '') =>
    `FOREIGN KEY ("${column}") REFERENCES "${name}" ("${key}") ${rule}`;
  const holdsKeys = (at) => at === 0 || tables[at].sharesKey;
  const statements = tables.flatMap(
    ({ name, key, column, target, rule, sharesKey, features, postgresFeatures }, at) => [
      `CREATE TABLE "${name}" ("${key}" ${sharesKey ? 'INT PRIMARY KEY' : autoKey(kind)}, "${column}" INT, note VARCHAR(9) DEFAULT 'int',
      ${refer(column, tables[target % (at + 1)], features.includes('generated') || features.includes('expression') || features.includes('overflow') ? '' : rule)}
      ${sharesKey ? `, ${refer(key, tables[0])}` : ''})`,
      `INSERT INTO "${name}" ("${key}", "${column}") VALUES (1, 1), (2, NULL)`,
      ...features.flatMap(
        (feature, n) => FEATURES[feature]({ t: `"${name}"`, c: `"${column}"`, n: `${at}_${n}`, kind }) || [],
      ),
      ...(kind === 'postgres' ? postgresFeatures : []).map((feature, n) =>
        POSTGRES_FEATURES[feature]({
          t: `"${name}"`,
          c: `"${column}"`,
          n: `${at}_x${n}`,
          holdsKeys: holdsKeys(at),
        }),
      ),
    ],
  );
  const widened = tables.map(({ key, column, target }, at) => [
    ...(holdsKeys(at) ? [key] : []),
    ...(holdsKeys(target % (at + 1)) ? [column] : []),
  ]);
  return { tables, statements, widened, holdsKeys };
}

/** The same schema written by hand with wide columns: what a migration must arrive at. */
function wideTwin(kind, { tables, statements, widened }) {
  return statements.map((statement) => {
    const at = tables.findIndex(({ name }) => statement.startsWith(`CREATE TABLE "${name}"`));
    const wide = (text, column) =>
      text
        .replace(
          `"${column}" ${autoKey(kind)}`,
          at === 0 ? `"${column}" BIGINT${kind === 'sqlite' ? ' NOT NULL' : ''} PRIMARY KEY` : '$&',
        )
        .replace(`"${column}" INT`, `"${column}" BIGINT`);
    return (widened[at] ?? []).reduce(wide, statement.replace(WIDE_IN_TWIN, 'BIGINT'));
  });
}

/** What each table and view shows to a role that policies bind. */
async function visibleRows(url) {
  const reader = `${url}${url.includes('?') ? '&' : '?'}options=-c role=pg_read_all_data`;
  const relations = await sql(
    url,
    "SELECT oid::regclass::text AS name FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'v') ORDER BY 1",
  );
  const selects = relations.map(
    ({ name }, at) => `SELECT ${at} AS at, to_jsonb(t)::text AS row FROM ${name} AS t`,
  );
  return sql(reader, `${selects.join(' UNION ALL ')} ORDER BY 1, 2`);
}

async function factsOf(kind, url, tables) {
  if (kind === 'postgres') return [await postgresFacts(url), await visibleRows(url)];
  if (kind === 'sqlite')
    return (await sql(url, "SELECT sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite%' ORDER BY name")).map(
      (row) => row.sql.toLowerCase().replace(/\s+/g, ''),
    );
  const definitions = await Promise.all(tables.map(({ name }) => rows(url, `SHOW CREATE TABLE "${name}"`)));
  // MySQL adds a foreign key's index at the end.
  return definitions.map(([row]) => row['Create Table'].split(/,?\n/).sort());
}

/** Stops the run before a step. Writers go on, doctor names the run, and a second run's undo leaves it alone. */
async function runInterrupted(url, tables, script, { stop, isUndone }) {
  const [first, last] = [tables[0], tables.at(-1)];
  const undo = ({ name }) =>
    keyflake(['migrate', '--db', url, '--table', name, '--to', 'snowflake', '--undo']);
  const [before, ownUndo, otherUndo] = [await postgresFacts(url), await undo(first), await undo(last)];
  const isSwapped = stop === 5;
  await psql(
    url,
    `${script.slice(0, script.indexOf(`\\echo '${stop} of 5`))}${isSwapped ? '' : '\\endif'}\n`,
  );
  expect((await doctor(url)).found.some((line) => line.includes('half-done-run'))).toBe(!isSwapped);
  if (!last.sharesKey) await psql(url, otherUndo.stdout);
  const writes = tables.map(
    ({ name, key, column }) => `INSERT INTO "${name}" ("${key}", "${column}") VALUES (9, 1)`,
  );
  await sql(url, `BEGIN; ${writes.join(';')}; ROLLBACK`);
  if (isUndone && !isSwapped) {
    await psql(url, ownUndo.stdout);
    expect(await postgresFacts(url)).toEqual(before);
  }
  await psql(url, script);
}

describeOn([...SQL, 'mariadb'], 'a generated schema', (kind) => {
  test('migrates to what one would have written by hand, or is refused first', {
    timeout: 120_000 + KEYFLAKE_CASES * 5000,
  }, async () => {
    let refused = 0;
    for (const { tables: cases, isOnline, ...interruption } of fc.sample(schemaCase, {
      seed: Number(KEYFLAKE_SEED),
      numRuns: Number(KEYFLAKE_CASES),
    })) {
      const schema = build(kind, cases);
      const { tables, statements, holdsKeys } = schema;
      const [url, twin, context] = [
        await freshDatabase(kind),
        await freshDatabase(kind),
        statements.join(';\n'),
      ];
      await run(url, context);
      const contents = () =>
        Promise.all(
          tables.map(({ name, key, column }) =>
            rows(url, `SELECT "${key}" + 0.0 AS k, "${column}" + 0.0 AS c, note FROM "${name}" ORDER BY 1`),
          ),
        );
      const before = await contents();
      const write = (...flags) =>
        keyflake(['migrate', '--db', url, '--table', tables[0].name, '--to', 'snowflake', ...flags]);

      const plain = await write();
      if (plain.code !== 0) {
        expect(plain.stderr, context).toMatch(/would refuse a|generated from|needed by/);
        refused++;
        continue;
      }
      const online = isOnline && kind === 'postgres' && (await write('--online'));
      if (online?.code === 0) await runInterrupted(url, tables, online.stdout, interruption);
      else if (online) expect(online.stderr, context).toMatch(/by position/);
      await runScript(url, isOnline ? (await write()).stdout : plain.stdout);
      await run(twin, wideTwin(kind, schema).join(';\n'));
      expect(await factsOf(kind, url, tables), context).toEqual(await factsOf(kind, twin, tables));
      expect(await contents(), context).toEqual(before);
      for (const [at, { name, key, column, target }] of tables.entries())
        await run(
          url,
          `INSERT INTO "${name}" ("${key}", "${column}") VALUES (${holdsKeys(at) ? BIG : 3}, ${holdsKeys(target % (at + 1)) ? BIG : 2})`,
        );
    }
    console.log(`${kind}: ${KEYFLAKE_CASES} schemas, ${refused} refused.`);
    expect(refused).toBeLessThan(KEYFLAKE_CASES / 2);
  });
});
