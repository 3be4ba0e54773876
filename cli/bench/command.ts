// `keyflake bench`: what each kind of key does to a B-tree.
import { access, constants, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { SingleBar } from 'cli-progress';
import type { Command } from 'commander';
import { checkChoice } from '../../src/input/options.js';
import { wholeNumber } from '../options.js';
import { cleanUpOnSignals, interruption, print, printTable } from '../output.js';
import { KEY_NAMES } from './keys.js';
import { renderPage } from './page.js';
import { notes, tables } from './presentation.js';
import { type BenchOptions, runBenchmark } from './run.js';

export function addBench(program: Command): void {
  program
    .command('bench')
    .description('measure what each kind of key does to inserts and to the B-tree')
    .option(
      '--db <url>',
      'a database URL; "mysql", "postgres" or "mongodb" starts a throwaway server',
      'sqlite',
    )
    .option(
      '--rows <n>',
      'rows in each table (default: SQLite 70k, MySQL 50k, others 100k; with --rate, 15 seconds of it)',
      wholeNumber(100, 1e9),
    )
    .option(
      '--rate <n>',
      'rows a second, from several real processes, in place of full speed',
      wholeNumber(1, 1e6),
    )
    .option('--batch <n>', 'rows in each transaction (default: 1000; with --rate, 1)', wholeNumber(1, 10_000))
    .option('--payload <bytes>', 'bytes in each row beside its key', wholeNumber(0, 4000), 100)
    .option(
      '--cache <mb>',
      'page cache of SQLite or a throwaway server (default: 2 on SQLite, 16 on MongoDB, else 5)',
      wholeNumber(1, 65_536),
    )
    .option('--index', 'add a secondary index', false)
    .option(
      '--writers <n>',
      'connections that insert at once (default: 1); with --rate, processes (default: 8)',
      wholeNumber(1, 64),
    )
    .option(
      '--repeats <n>',
      'runs of each key (default: as many as fit in a minute; with --rate, 1)',
      wholeNumber(1, 100),
    )
    .option('--stripe-bits <n>', 'the width of a stripe of snowflake-striped', wholeNumber(1, 40))
    .option('--keys <list>', `any of ${KEY_NAMES.join(', ')}`)
    .option('--enable-counters', "switch on InnoDB's page-split counter, server-wide, for the run", false)
    .option('--json', 'print JSON in place of the tables')
    .option('--html <file>', 'also write a page with charts')
    .addHelpText(
      'after',
      `
Examples:
  keyflake bench --html report.html
  keyflake bench --db mysql --keys snowflake,uuidv7,uuidv4
  keyflake bench --db mysql --rate 1000
  keyflake bench --db postgres://localhost/scratch --rows 5m --writers 4`,
    )
    .action(bench);
}

async function bench({
  json,
  html,
  keys,
  ...options
}: Omit<BenchOptions, 'keys'> & { json?: boolean; html?: string; keys?: string }) {
  const chosen = keys
    ?.split(/[,;\s]+/)
    .filter(Boolean)
    .map((key) => checkChoice('A key in --keys', key, KEY_NAMES));
  // Better to learn now than after the run that the page cannot be written.
  if (html) await access(dirname(html), constants.W_OK);
  cleanUpOnSignals();
  const bar = new SingleBar({
    format: '{bar} {percentage}%  {key}',
    clearOnComplete: true,
    barsize: 30,
    linewrap: true,
  });
  bar.start(1000, 0, { key: 'starting' });
  const progress = (share: number, key: string) => bar.update(Math.floor(share * 1000), { key });
  const report = await runBenchmark({ ...options, keys: chosen }, interruption.signal, progress).finally(() =>
    bar.stop(),
  );

  if (html) await writeFile(html, await renderPage(report));
  if (json) return print(JSON.stringify(report, null, 2));
  await print(`${report.verdict.join('\n')}\n`);
  for (const { title, head, rows } of tables(report)) {
    await print(title);
    await printTable(head, rows);
  }
  await print(notes(report).join('\n'));
}
