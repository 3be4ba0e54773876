import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { startMysqld } from '../../cli/bench/servers/mysqld.js';
import { startPostgres } from '../../cli/bench/servers/postgres.js';
import { startRelay } from '../support/relay.js';
import { startMariadb, startStandby } from '../support/servers.js';
import { sql } from '../support/statement.js';

const run = promisify(execFile);
const CATCH_UP_MS = 30_000;

/** The scenario chooses how much is lost, and not a replica that is slow to start, or that has stopped. */
async function catchUp(primary, replica) {
  const counted = async (url) => {
    const [row] = await sql(
      url,
      `SELECT MAX(last_ticket) AS n FROM ${url.startsWith('postgres') ? 'keyflake.' : ''}keyflake_counters`,
    ).catch(() => []);
    return BigInt(row?.n ?? 0);
  };
  const [wanted, deadline] = [await counted(primary), Date.now() + CATCH_UP_MS];
  while ((await counted(replica)) < wanted) {
    if (Date.now() > deadline) throw new Error('The replica does not follow its primary.');
    await sleep(50);
  }
}

/** A primary behind one address, and a replica whose link to it can be made to lose everything. */
async function failover(own, primary, startReplica, promote) {
  const [address, link] = [own(await startRelay(primary.url)), own(await startRelay(primary.url))];
  const replica = own(await startReplica(new URL(link.url)));
  return {
    url: address.url,
    needsSleepingWitnesses: true,
    async fallBehind() {
      await catchUp(primary.url, replica.url);
      link.hung = true;
    },
    async lose() {
      await primary.kill('SIGKILL');
      link.stop();
      await promote(replica.url);
      address.target = new URL(replica.url);
    },
  };
}

const mysqlFailover = (start, follow) => async (own) => {
  const logged = (id) => start(['--log-bin=binlog', `--server-id=${id}`]);
  const primary = own(await logged(1));
  const startReplica = async ({ port, password }) => {
    const replica = await logged(2);
    // It replays the primary's set-up too, and so gets the primary's password.
    await sql(replica.url, `ALTER USER root@localhost IDENTIFIED BY '${password}'`);
    const url = Object.assign(new URL(replica.url), { password }).href;
    await sql(url, follow(port, password));
    await sql(url, 'START REPLICA');
    return { url, stop: () => replica.stop() };
  };
  return failover(own, primary, startReplica, (url) => sql(url, 'STOP REPLICA'));
};

/** Each takes a function that registers what must be stopped afterwards, and a scratch folder. */
export const LOSING_DATABASES = {
  'postgres-failover': async (own) =>
    failover(own, own(await startPostgres()), startStandby, (url) => sql(url, 'SELECT pg_promote()')),

  'mysql-failover': mysqlFailover(
    startMysqld,
    (port, password) =>
      `CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = ${port}, SOURCE_USER = 'root', SOURCE_PASSWORD = '${password}', GET_SOURCE_PUBLIC_KEY = 1`,
  ),

  'mariadb-failover': mysqlFailover(
    startMariadb,
    (port, password) =>
      `CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = ${port}, MASTER_USER = 'root', MASTER_PASSWORD = '${password}'`,
  ),

  async 'postgres-restore'(own, folder) {
    const { url } = own(await startPostgres());
    const dump = join(folder, 'dump');
    return {
      url,
      fallBehind: () => run('pg_dump', ['--format=custom', `--file=${dump}`, url]),
      lose: () => run('pg_restore', ['--clean', '--exit-on-error', `--dbname=${url}`, dump]),
    };
  },

  async 'mysql-restore'(own, folder) {
    const { url } = own(await startMysqld());
    const { port, password } = new URL(url);
    const dump = join(folder, 'dump');
    const client = (program, ...args) =>
      run(program, ['--no-defaults', '-h127.0.0.1', `-P${port}`, '-uroot', ...args, 'keyflake'], {
        env: { ...process.env, MYSQL_PWD: password },
      });
    return {
      url,
      fallBehind: () => client('mysqldump', '--single-transaction', `--result-file=${dump}`),
      lose: () => client('mysql', `--execute=source ${dump}`),
    };
  },
};
