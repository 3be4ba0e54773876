import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { leaseSnowflake } from 'keyflake';
import { parseDatabaseUrl } from '../../adapters/stores/database-url.js';
import { openStore } from '../../adapters/stores/open.js';
import { openKysely } from '../kysely/open.js';
import { sql, sqlScript } from '../support/statement.js';

const run = promisify(execFile);
// The scenarios' layout, and worker ids that their processes can spare.
const LEASE = { layout: { sequenceBits: 5 }, workerIds: { min: 1000 }, timeoutMs: 1500 };

const TRIGGERS = {
  postgres: `CREATE FUNCTION note_cause() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO event (batch) VALUES (NEW.batch); RETURN NULL; END $$;
    CREATE TRIGGER note_cause AFTER INSERT ON cause FOR EACH ROW EXECUTE FUNCTION note_cause()`,
  mysql:
    'CREATE TRIGGER note_cause AFTER INSERT ON cause FOR EACH ROW INSERT INTO event (batch) VALUES (NEW.batch)',
};

/** Runs a script through the database's own client, and gives the lines that it prints. */
async function throughClient(kind, url, script) {
  const { port, password } = new URL(url);
  const [program, ...args] =
    kind === 'postgres'
      ? ['psql', '-XAtq', url, '-c', script]
      : ['mysql', '--no-defaults', '-h127.0.0.1', `-P${port}`, '-uroot', '-N', '-e', script, 'keyflake'];
  const { stdout } = await run(program, args, {
    env: { ...process.env, MYSQL_PWD: password },
    timeout: 5000,
  });
  return stdout.split('\n').filter(Boolean);
}

async function setUp(kind, url) {
  const { store, close } = await openStore(parseDatabaseUrl(url));
  await (await leaseSnowflake({ store, ...LEASE })).close().finally(close);
  // The key is not unique by itself, so that a repeat is stored and counted.
  await sqlScript(
    url,
    `CREATE TABLE event (id BIGINT PRIMARY KEY, batch INT NOT NULL); CREATE TABLE cause (batch INT PRIMARY KEY); ${TRIGGERS[kind]}`,
  );
  const flags = ['--db', url, '--table', 'event', '--to', 'snowflake', '--default', '--no-last-insert-id'];
  await sqlScript(url, (await run('node', ['dist/esm/cli/main.js', 'migrate', ...flags])).stdout);
  await sql(
    url,
    `ALTER TABLE event DROP ${kind === 'postgres' ? 'CONSTRAINT event_pkey' : 'PRIMARY KEY'}, ADD PRIMARY KEY (batch, id)`,
  );
}

/**
 * An adapter, the database's client and a trigger write one table, beside the processes of a scenario. Their keys join
 * the tally. Returns a function that stops them.
 */
export async function startSqlWriters(fleet, urls) {
  const { kind } = parseDatabaseUrl(urls[0]);
  await setUp(kind, urls[0]);
  const db = openKysely(kind, urls[0], {
    tables: { event: { kind: 'snowflake', inDatabase: true } },
    lease: LEASE,
  });
  const viaClient = (table, count) => (batch) =>
    throughClient(
      kind,
      urls[batch % urls.length],
      `INSERT INTO ${table} (batch) VALUES ${Array(count).fill(`(${batch})`)}; SELECT id FROM event WHERE batch = ${batch}`,
    );
  const writers = {
    client: viaClient('event', 100),
    trigger: viaClient('cause', 1),
    async adapter(batch) {
      await db.insertInto('event').values(Array(100).fill({ batch })).execute();
      return (await db.selectFrom('event').select('id').where('batch', '=', batch).execute()).map(
        ({ id }) => id,
      );
    },
  };

  let [isRunning, batches] = [true, 0];
  const counts = { client: 0, trigger: 0, adapter: 0 };
  async function keepWriting([name, write]) {
    while (isRunning) {
      const batch = batches++;
      // The scenario takes the database away from time to time.
      const ids = await write(batch).catch(() => []);
      writeFileSync(join(fleet.folder, `sql-${batch}.snowflake`), BigUint64Array.from(ids, BigInt).sort());
      counts[name] += ids.length;
      await sleep(100, undefined, { ref: false });
    }
  }
  const writing = Promise.all(Object.entries(writers).map(keepWriting)).finally(() => db.destroy());

  return async () => {
    isRunning = false;
    await writing;
    for (const [name, count] of Object.entries(counts))
      if (count === 0) fleet.problems.push(`the ${name} wrote no row`);
    return `rows in one table: ${Object.entries(counts)
      .map(([name, count]) => `${count} by the ${name}`)
      .join(', ')}`;
  };
}
