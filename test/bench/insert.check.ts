import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { KEY_NAMES, KEYS } from '../../cli/bench/keys.js';
import { measure } from '../../cli/bench/measure.js';
import { renderPage } from '../../cli/bench/page.js';
import { sideBySide } from '../../cli/bench/side-by-side.js';
import { resultsOf } from '../../cli/bench/summary.js';
import { verdictOf } from '../../cli/bench/verdict.js';
import { describeOn, freshDatabase, SQL, scratchFolder, sql } from '../support/databases.js';
import { CLI, keyflake, start, succeed } from '../support/helpers.js';
import { locate } from '../support/servers.js';

const SMALL = ['--rows', '2000', '--batch', '250', '--repeats', '1'];
const report = async (args, options) =>
  JSON.parse(await succeed('node', [CLI, 'bench', '--json', ...args], options));
const byKey = ({ results }) => Object.fromEntries(results.map((result) => [result.key, result]));

const tablesIn = async (kind, url) =>
  (
    await sql(
      url,
      `SELECT table_name AS name FROM information_schema.tables WHERE table_schema = ${kind === 'mysql' ? 'DATABASE()' : "'public'"}`,
    )
  ).map(({ name }) => name);

describeOn([...SQL, 'mongodb'], 'the insert benchmark', (kind) => {
  test('measures every key, and says when the table fit the cache', async () => {
    const url = await freshDatabase(kind);
    const keys = KEY_NAMES.filter((key) => kind === 'postgres' || !key.includes('-sql'));
    const { results } = await report([
      ...SMALL,
      '--db',
      url,
      '--index',
      '--keys',
      keys.join(),
      ...(kind === 'sqlite' ? [] : ['--writers', '2']),
    ]);
    expect(results.map(({ key }) => key)).toEqual(keys);
    for (const result of results) {
      expect(result).toMatchObject({
        fitsCache: true,
        ratio: result.rowsPerSecond / results[0].rowsPerSecond,
      });
      expect(result.growth.at(-1).rows).toBe(2000);
      expect(result.tableBytes).toBeGreaterThan(2000 * 100);
      expect(result.indexBytes).toBeGreaterThan(0);
      if (kind !== 'mongodb') expect(result.pageFill).toSatisfy((fill) => fill > 0.3 && fill <= 1);
    }
    expect(await succeed('node', [CLI, 'bench', ...SMALL, '--db', url, '--keys', 'Snowflake'])).toMatch(
      /^On .* choose snowflake.*Every table fit in the cache.*1\.00×/s,
    );
  });

  test('has real processes write at a rate, and leaves no table', async () => {
    const url = await freshDatabase(kind);
    const load = ['--rate', '2k', '--rows', '301', '--writers', '2', '--keys', 'snowflake-striped,ticket'];
    // The run itself fails unless every row is stored, and found again by its key.
    const { results, settings, verdict } = await report(['--db', url, ...load]);
    expect(settings).toMatchObject({ rate: 2000, batch: 1, writers: 2 });
    expect(results.map(({ growth }) => growth.at(-1).rows)).toEqual([301, 301, 301]);
    expect(verdict[0]).toMatch(/2,000 rows a second from 2 processes/);
    if (kind === 'mysql' || kind === 'postgres') expect(await tablesIn(kind, url)).toEqual([]);
  });
});

describeOn(['mysql', 'postgres'], 'Ctrl-C', (kind) => {
  test.each(['--batch', '--rate'])("with %s drops the benchmark's table and no other", async (load) => {
    const url = await freshDatabase(kind);
    await sql(url, 'CREATE TABLE orders (id int)');
    const { child, done } = start('node', [
      CLI,
      'bench',
      '--db',
      url,
      '--rows',
      '100m',
      load,
      '100',
      '--writers',
      '2',
    ]);
    await expect.poll(() => tablesIn(kind, url)).toHaveLength(2);
    child.kill('SIGINT');
    expect(await done).toEqual({ code: 130, stdout: '', stderr: '' });
    expect(await tablesIn(kind, url)).toEqual(['orders']);
  });
});

test.each(['sqlite', ...(locate('mysqld') ? ['mysql'] : [])])('Ctrl-C leaves no %s files', async (db) => {
  const folder = scratchFolder();
  const { child, done } = start('node', [CLI, 'bench', '--db', db, '--rows', '100m'], {
    env: { ...process.env, TMPDIR: folder },
  });
  await expect.poll(() => readdirSync(folder)).toHaveLength(1);
  child.kill('SIGINT');
  expect([(await done).code, readdirSync(folder)]).toEqual([130, []]);
});

test('SQLite: a random key writes far more, and the page is self-contained', async () => {
  const page = join(scratchFolder(), 'report.html');
  const measured = await report([
    '--rows',
    '30k',
    '--cache',
    '1',
    '--repeats',
    '2',
    '--keys',
    'snowflake, uuidv4',
    '--html',
    page,
  ]);
  const { snowflake, uuidv4 } = byKey(measured);
  expect([snowflake.storage, uuidv4.storage, snowflake.fitsCache]).toEqual(['rowid', 'without rowid', false]);
  if (process.platform === 'linux')
    expect(uuidv4.counters['MB written']).toBeGreaterThan(5 * snowflake.counters['MB written']);
  expect(readFileSync(page, 'utf8')).toMatch(/Chart\.js v4/);
  expect(readFileSync(page, 'utf8')).not.toMatch(/<(script|link|img)[^>]*(src|href)=/);

  measured.engine.name = '</script><i>';
  expect(await renderPage(measured)).not.toContain('<i>');
});

test.runIf(locate('mysqld'))('a throwaway MySQL shows the cause in its counters', async () => {
  const measured = await report([
    '--db',
    'mysql',
    '--rows',
    '50k',
    '--repeats',
    '1',
    '--keys',
    'snowflake,uuidv4',
  ]);
  const { snowflake, uuidv4 } = byKey(measured);
  expect(measured.engine.cacheBytes).toBeLessThan(snowflake.tableBytes);
  expect(uuidv4.counters['page splits']).toBeGreaterThan(snowflake.counters['page splits']);
  expect(uuidv4.counters['pages read']).toBeGreaterThan(5 * snowflake.counters['pages read']);
});

describeOn(['mysql', 'mariadb'], "someone else's server", (kind) => {
  test('has its counters switched on only when asked, and off again', async () => {
    const args = [...SMALL, '--keys', 'snowflake', '--db', await freshDatabase(kind)];
    const splits = async (...flags) => (await report([...args, ...flags])).results[0].counters['page splits'];
    expect(await splits('--enable-counters')).toBeGreaterThan(0);
    expect(await splits()).toBeNull();
  });

  test('shows what a plain account may not read as unavailable, and never its password', async () => {
    const admin = await freshDatabase(kind);
    const user = `u${randomBytes(6).toString('hex')}`;
    await sql(admin, `CREATE USER ${user} IDENTIFIED BY 'hunter2'`);
    onTestFinished(() => sql(admin, `DROP USER ${user}`));
    await sql(admin, `GRANT ALL ON * TO ${user}`);
    const as = (password) =>
      keyflake([
        'bench',
        ...SMALL,
        '--keys',
        'snowflake',
        '--db',
        admin.replace(/\/\/.*@/, `//${user}:${password}@`),
      ]);
    const outcomes = [await as('hunter2'), await as('hunter2-wrong')];
    expect(outcomes).toMatchObject([
      { code: 0, stdout: expect.stringMatching(/unavailable │ unavailable/) },
      { code: 1, stderr: expect.stringMatching(/Access denied/) },
    ]);
    expect(JSON.stringify(outcomes)).not.toContain('hunter2');
  });
});

describe('with made-up timings', () => {
  const SETTINGS = { rows: 100, batch: 10, writers: 1 };
  const table = (count) => ({
    counters: async () => ({}),
    read: async (keys) => keys.length,
    count: async () => count,
    sizes: async () => ({ tableBytes: 1000, indexBytes: 0 }),
  });
  const measured = (msPerBatch, { count = 100, checkpointMs = 0 } = {}) =>
    measure(
      table(count),
      KEYS.uuidv7,
      SETTINGS,
      async (record) => {
        for (let batch = 0; batch < 10; batch++) {
          record.batch(Array(10).fill(1n), msPerBatch);
          record.charge(10, msPerBatch);
        }
        record.charge(100, checkpointMs);
      },
      () => {},
    );

  test('a run that loses rows fails', async () => {
    await expect(measured(1, { count: 99 })).rejects.toThrow(/99 rows after 100/);
  });

  test('a checkpoint is spread over the rows that caused it', async () => {
    const { growth } = await measured(1, { checkpointMs: 10 });
    expect(growth.map(({ rowsPerSecond }) => rowsPerSecond)).toEqual(Array(10).fill(5000));
  });

  async function judge(timings) {
    const entries = [];
    for (const [key, each] of Object.entries({ 'auto-increment': [10, 10, 10], ...timings }))
      entries.push({ key, runs: await Promise.all(each.map((ms) => measured(ms))) });
    const results = resultsOf(entries, 1);
    const engine = { name: 'X', version: '1', cacheBytes: 1 };
    const settings = { ...SETTINGS, repeats: entries[0].runs.length };
    return { ...byKey({ results }), text: verdictOf({ engine, results, settings }).join(' ') };
  }

  test('a difference within the interval is a tie, and the verdict follows the figures', async () => {
    const usual = await judge({ snowflake: [8, 10, 12.5], uuidv4: [100] });
    // With two series this is the paired t-test: t(2) = 4.30 times ln(1.25) / √3
    expect(usual.snowflake).toMatchObject({ tie: true, interval: { high: expect.closeTo(1.74, 2) } });
    expect(usual.text).toMatch(/choose snowflake: .*a tie.*uuidv4, ran at 0\.10×.*too noisy/);
    const { text } = await judge({ snowflake: [50, 51, 49], uuidv4: [10, 10, 10] });
    expect(text).toMatch(/choose uuidv4/);
    expect(text).not.toMatch(/--repeats/);
  });

  test('noise is pooled over the keys, and a slow round that all share is no noise', async () => {
    const pooled = await judge({ snowflake: [8, 10, 12.5], ticket: [10, 10, 10] });
    // t(4) = 2.78 times ln(1.25) × √2 / 3
    for (const key of ['snowflake', 'ticket']) expect(pooled[key].interval.high).toBeCloseTo(1.34, 2);
    const shared = await judge({ 'auto-increment': [10, 20, 10], snowflake: [11, 22, 11] });
    expect(shared.snowflake).toMatchObject({ tie: false, interval: { high: expect.closeTo(1 / 1.1, 6) } });
  });

  test('a single round says that it cannot show drift', async () => {
    expect((await judge({ 'auto-increment': [10], snowflake: [10] })).text).toMatch(/One round/);
  });
});

test('tables take turns, and all have ended when one fails', async () => {
  const steps = [];
  const task = (name, turns, failure) => async (pass) => {
    try {
      for (let turn = 0; turn < turns; turn++) {
        steps.push(name);
        await pass();
      }
      if (failure) throw failure;
    } finally {
      steps.push(`${name} ended`);
    }
  };
  const failure = new Error('disk full');
  await expect(sideBySide([task('a', 1), task('b', 2, failure), task('c', 9)])).rejects.toBe(failure);
  expect(steps).toEqual(['a', 'b', 'c', 'a ended', 'b', 'c', 'b ended', 'c ended']);
});
