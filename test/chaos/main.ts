// npm run chaos [-- <scenario>… --ids 10000000 --release 1.0.0 --sql]
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { checkChoice, checkInteger } from '../../src/input/options.js';
import { CLUSTERS } from '../clusters/clusters.js';
import { builtRelease, RELEASES } from '../support/release.js';
import { cluster } from './cluster.js';
import { DATABASES } from './databases.js';
import { Fleet } from './fleet.js';
import { LOSING_DATABASES } from './losing-databases.js';
import { loss } from './loss.js';
import { outages } from './outages.js';
import { startSqlWriters } from './sql-writers.js';
import { tally } from './tally.js';
import { tenants } from './tenants.js';

const scenariosOf = (databases, play) =>
  Object.entries(databases).map(([name, open]) => [name, { open, play }]);
const SCENARIOS = Object.fromEntries([
  ...scenariosOf(DATABASES, outages),
  ...scenariosOf(LOSING_DATABASES, loss),
  ...scenariosOf(CLUSTERS, cluster),
  ...scenariosOf({ tenants: DATABASES.postgres }, tenants),
]);

const { values, positionals } = parseArgs({
  options: {
    ids: { type: 'string', default: '10000000' },
    release: { type: 'string' },
    sql: { type: 'boolean' },
  },
  allowPositionals: true,
});
const wanted = checkInteger('--ids', Number(values.ids), 1, 200_000_000);
const names = Object.keys(SCENARIOS);
const root = values.release
  ? builtRelease(checkChoice('--release', values.release, Object.keys(RELEASES)))
  : resolve('.');
const interruption = new AbortController();
process.on('SIGINT', () => interruption.abort());

async function runScenario(name) {
  const fleet = new Fleet(root, interruption.signal);
  const servers = [];
  const own = (server) => {
    servers.unshift(server);
    return server;
  };
  try {
    const { open, play } = SCENARIOS[name];
    const database = await open(own, fleet.folder);
    const urls = database.urls ?? [database.url];
    const stopSql = values.sql && /^(postgres|mysql)/.test(urls[0]) && (await startSqlWriters(fleet, urls));
    console.log(`${name}: ${await play(fleet, database, wanted).finally(stopSql || undefined)}`);
    if (stopSql) console.log(`  ${await stopSql()}`);
    report(fleet);
  } finally {
    await fleet.dispose();
    for (const server of servers) await server.stop();
  }
}

function report({ folder, events, problems }) {
  for (const kind of ['snowflake', 'ticket']) {
    const { ids, repeats, descents } = tally(folder, kind);
    console.log(`  ${ids.toLocaleString('en-US')} ${kind}s, ${repeats} repeated, ${descents} out of order`);
    if (repeats + descents > 0 || ids === 0) problems.push(`${kind}s broke their promise`);
  }
  const seen = Object.entries(events).map((entry) => entry.join(' '));
  console.log(`  seen: ${seen.join(', ')}`);
  for (const problem of problems) console.error(`  FAILED: ${problem}`);
  if (problems.length > 0) process.exitCode = 1;
}

const chosen = positionals.map((typed) => checkChoice('A scenario', typed, names));
for (const name of chosen.length > 0 ? chosen : names) await runScenario(name);
