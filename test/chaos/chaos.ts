import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DATABASES } from './databases.js';
import { tally } from './tally.js';

const PROCESSES = 16;
// No spare worker ids and a short sequence: a newcomer has to reuse a slot, and its ticks are full.
const LEASE = {
  layout: { sequenceBits: 5 },
  workerIds: { max: PROCESSES - 1 },
  leaseMs: 2000,
  timeoutMs: 1500,
};
const BATCH = 1024;
const PAST_THE_LEASE_MS = 2 * LEASE.leaseMs;
const PATIENCE_MS = 90_000;

/** Runs rounds of faults until the processes have made `wanted` snowflakes. */
export async function chaos(kind, wanted, signal) {
  const folder = mkdtempSync(join(tmpdir(), 'keyflake-chaos-'));
  const database = await DATABASES[kind](folder);
  const events = {};
  const problems = [];
  const started = [];
  let made = 0;
  let rounds = 0;

  function start(behindMs) {
    const settings = {
      url: database.url,
      file: join(folder, `${started.length}`),
      behindMs,
      lease: LEASE,
      batch: BATCH,
      strict: started.length % 4 === 0,
    };
    const child = fork(new URL('worker.js', import.meta.url), {
      env: { ...process.env, CHAOS: JSON.stringify(settings) },
      execArgv: [],
    });
    const worker = { child, working: new Set(), exited: once(child, 'exit') };
    child.on('exit', (code) => code && problems.push(`a process exited with code ${code}`));
    child.on('message', ({ event, kind: source, count }) => {
      if (event) events[event] = (events[event] ?? 0) + 1;
      else worker.working.add(source);
      if (source === 'snowflake') made += count;
    });
    started.push(worker);
    return worker;
  }

  const workers = Array.from({ length: PROCESSES }, () => start(0));

  async function allWorkAgain(when) {
    for (const worker of workers) worker.working.clear();
    const deadline = Date.now() + PATIENCE_MS;
    while (workers.some((worker) => worker.working.size < 2)) {
      if (Date.now() > deadline || problems.length > 0)
        throw new Error(`${kind}: ids did not flow ${when}. ${problems} ${JSON.stringify(events)}`);
      await sleep(100, undefined, { signal });
    }
  }

  try {
    await allWorkAgain('at the start');
    do {
      const [stopped, ...killed] = [0, 1, 2].map((offset) => (rounds * 3 + offset) % PROCESSES);
      workers[stopped].child.kill('SIGSTOP');
      for (const index of killed) {
        workers[index].child.kill('SIGKILL');
        workers[index] = start(3000 + Math.random() * 7000);
      }
      await sleep(PAST_THE_LEASE_MS, undefined, { signal });
      workers[stopped].child.kill('SIGCONT');
      await allWorkAgain('after processes were killed and stopped');
      await database.outage(PAST_THE_LEASE_MS);
      await allWorkAgain('after the database came back');
      rounds++;
    } while (made < wanted);

    for (const { child } of workers) child.disconnect();
    await Promise.all(workers.map((worker) => worker.exited));
    return {
      snowflakes: tally(folder, 'snowflake'),
      tickets: tally(folder, 'ticket'),
      rounds,
      events,
      problems,
    };
  } finally {
    for (const { child } of started) child.kill('SIGKILL');
    await Promise.all(started.map((worker) => worker.exited));
    await database.stop();
    rmSync(folder, { recursive: true });
  }
}
