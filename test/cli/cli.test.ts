import { createSnowflake, decodeSnowflake, leaseSnowflake } from 'keyflake';
import { expect, test } from 'vitest';
import { describeOn, freshDatabase, heldLeases, inStore, SQL, sql, storeAt } from '../support/databases.js';
import { CLI, expectAscending, expectDistinct, keyflake, run, succeed } from '../support/helpers.js';
import { sqlScript } from '../support/statement.js';

const output = async (...args) => (await succeed('node', [CLI, ...args])).trim();
const lines = async (...args) => (await output(...args)).split('\n');
const inspect = async (input, ...args) => {
  const { code, stdout, stderr } = await keyflake(['inspect', '--json', ...args], { input });
  return {
    code,
    stderr,
    found: stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  };
};

test.each(['uuidv7', 'uuidv4', 'uuidv6', 'uuidv1', 'objectid'])('new %s pipes into inspect', async (kind) => {
  const ids = await lines('new', kind.toUpperCase(), '--count', '5,000');
  expectDistinct(ids, 5000);
  expect((await inspect(ids.slice(0, 2).join('\n'))).found).toMatchObject(
    ids.slice(0, 2).map((id) => ({ id, kind })),
  );
});

test.each([
  ['a header', '"Order ID"\r\n175928847299117063\r\n'],
  ['a last separator', 'id;\n175928847299117063;\n'],
  ["psql's table", '  id  \n------\n 175928847299117063\n(1 row)\n'],
  ["mysql's table", '+----+\n| id |\n+----+\n| 175928847299117063 |\n+----+\n'],
])('inspect reads past %s', async (_, input) => {
  expect(await keyflake(['inspect'], { input })).toEqual(await keyflake(['inspect', '175928847299117063']));
});

test('inspect refuses a lone word and an endless line, and knows the epoch of Sonyflake v2', async () => {
  expect(await keyflake(['inspect'], { input: 'hello\n' })).toMatchObject({ code: 1 });
  const endless = await keyflake(['inspect'], { input: `1\n${'1'.repeat(1e7)}` });
  expect(endless).toMatchObject({ code: 1, stderr: expect.stringContaining('Line 2 is over') });
  const { stdout } = await keyflake(['inspect', `${8_640_000n << 24n}`, '--layout', 'Sonyflake v2']);
  expect(stdout).toContain('2025-01-02T00:00:00.000Z');
});

test('range takes other kinds, open ends and an empty span', async () => {
  const range = async (...args) => JSON.parse((await keyflake(['range', ...args, '--json'])).stdout);
  expect(await range('2026-03-01', '--kind', 'UUID v7')).toMatchObject({
    min: '019ca6b1-dc00-0000-0000-000000000000',
    max: 'ffffffff-ffff-ffff-ffff-ffffffffffff',
    from: '2026-03-01T00:00:00.000Z',
  });
  expect(await range('-', '2026-03-01', '--kind', 'typeid', '--prefix', 'user')).toMatchObject({
    min: `user_${'0'.repeat(26)}`,
    to: '2026-03-01T23:59:59.999Z',
  });
  expect(await range('2001-01-01', '2002-01-01')).toEqual({ min: '1', max: '0', from: null, to: null });
});

test('new snowflake takes a worker id and a layout', async () => {
  const ids = (await lines('new', 'snowflake', '--worker', '7', '--layout', 'Discord', '-n', '10k')).map(
    BigInt,
  );
  expectAscending(ids);
  expect(decodeSnowflake(ids[0], { layout: 'discord' })).toMatchObject({ workerId: 7 });
});

describeOn([...SQL, 'mongodb'], 'with --db', (kind) => {
  test('new leases and counts, and leases shows who holds what', async () => {
    const url = await freshDatabase(kind);
    const store = await storeAt(url);
    expect(await output('leases', '--db', url)).toMatch(/^No worker id/);
    const held = await leaseSnowflake({
      store,
      owner: 'api-1',
      workerIds: { min: 5, max: 5 },
    });
    expectAscending(
      (await lines('new', 'snowflake', '--db', ` ${url} `, '--worker', '6', '--count', '9000')).map(BigInt),
    );
    expect(JSON.parse(await output('leases', '--db', url, '--json'))).toMatchObject([
      { workerId: 5, state: 'held', owner: 'api-1' },
      { workerId: 6, state: 'released' },
    ]);
    expect(await output('leases', '--db', url)).toMatch(/5 .*held .*api-1 .*\d{4}-\d\d-\d\dT/);
    await held.close();
    expect([
      await lines('new', 'ticket', '--db', url, '-n', '2'),
      await lines('new', 'ticket', '--db', url),
    ]).toEqual([['1', '2'], ['3']]);
  });
});

describeOn(SQL, 'schema', (kind) => {
  test('prints DDL that runs', async () => {
    const url = await freshDatabase(kind);
    const ddl = await output('schema', '--db', url);
    expect(await output('schema')).toContain(ddl);
    await sqlScript(url, ddl.trimEnd().replace(/;$/, ''));
    expect(
      await sql(inStore(url), 'SELECT reserved_until, last_ticket FROM keyflake_leases, keyflake_counters'),
    ).toEqual([]);
  });
});

test('a closed pipe ends it quietly, and the lease is given back', async () => {
  const url = await freshDatabase('sqlite');
  const pipeline = 'set -o pipefail; node "$0" new snowflake --db "$1" --count 1000m | head -n 1';
  expect(await run('bash', ['-c', pipeline, CLI, url])).toEqual({
    code: 0,
    stdout: expect.stringMatching(/^\d+\n$/),
    stderr: '',
  });
  expect(await heldLeases(url)).toEqual([]);
});

test('inspect takes ids as people paste them', async () => {
  const uuid = '019b76da-a800-7cc3-98c4-dc0c0c07398f';
  const oid = '6955b900a1b2c3d4e5000001';
  const flake = '794354201395200009';
  const pasted = [
    [
      uuid,
      [`\uFEFF${uuid}`, `{${uuid.toUpperCase()}}`, `urn:uuid:${uuid}`, uuid.replaceAll('-', ''), `“${uuid}”`],
    ],
    [oid, [`ObjectId("${oid}")`, `new ObjectId('${oid.toUpperCase()}'),`, `{"$oid": "${oid}"}`]],
    [flake, [`${flake}n`, `  '${flake}'\t`]],
  ];
  const { found, code } = await inspect(`${pasted.flatMap(([, forms]) => forms).join('\r\n\r\n')}\r\n`);
  expect(found).toMatchObject(
    pasted.flatMap(([id, forms]) => forms.map(() => ({ id, time: '2026-01-01T00:00:00.000Z' }))),
  );
  expect(code).toBe(0);
  expect(await output('inspect', flake)).toBe(
    `${flake}  snowflake  2026-01-01T00:00:00.000Z  workerId=0  sequence=9`,
  );
  expect(await output('inspect', oid, '--legacy')).toMatch(
    /machineId=10597059 {2}processId=54501 {2}counter=1$/,
  );
  expect(await output('inspect', '0', '--epoch', '5 March 2024')).toContain('2024-03-05T00:00:00.000Z');
});

test('inspect names each bad line and still reads the rest', async () => {
  const { code, stderr, found } = await inspect('1.75929E+17\n\n5\nhello\n');
  expect([code, found.length]).toEqual([1, 1]);
  expect(stderr).toMatch(/line 1: .*spreadsheet.*PRECISION_LOST.*\n.*line 4: .*"hello".*INVALID_ID/);
});

test('range brackets the ids of its span', async () => {
  const id = createSnowflake({ workerId: 1 }).next();
  const { min, max, from } = JSON.parse(await output('range', '1 Jan 2024', 'now', '--json'));
  expectAscending([BigInt(min), id, BigInt(max)]);
  expect(from).toBe('2024-01-01T00:00:00.000Z');
  expect(await output('range', '2020-01-01', '2020-01-01')).toBe(
    `min  0  2020-01-01T00:00:00.000Z\nmax  ${86_400_000n * 2n ** 22n - 1n}  2020-01-01T23:59:59.999Z`,
  );
});

test.each([
  ['new snowflake', /--db <url>.*--worker/],
  ['new ticket', /--db/],
  ['new guid', /one of snowflake/],
  ['new uuidv7 --count 1.5', /whole number/],
  ['new uuidv7 --worker 1', /no worker id/],
  ['new snowflake --worker 1024', /0 to 1023/],
  ['range 01/02/2026 now', /ambiguous/],
  ['leases', /--db/],
  ['leases --db redis://user:hunter2@localhost', /must be sqlite:/],
  ['leases --db sqlite::memory: --bd=mysql://user:hunter2@localhost/shop', /unknown option/],
  ['leases --db sqlite:mistyped.db', /an existing database/],
  ['schema oracle', /one of sqlite/],
  ['bench --keys uuidv9', /one of auto-increment/],
  ['bench --writers 2', /one writer/],
])('"%s" fails on standard error', async (command, message) => {
  const { code, stdout, stderr } = await keyflake(command.split(' '));
  expect({ code, stdout, stderr }).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
  expect(stderr).not.toMatch(/hunter2|\n\s+at /);
});

test.each(['', 'new', 'inspect', 'range', 'leases', 'schema', 'bench'])(
  'the help of "%s" has an example',
  async (command) => {
    expect(await output(...[command, '--help'].filter(Boolean))).toMatch(/Examples?:\n {2}keyflake /);
  },
);
