import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 90_000;

/** Real processes that write their ids to files in one folder. */
export class Fleet {
  folder = mkdtempSync(join(tmpdir(), 'keyflake-chaos-'));
  started = [];
  events = {};
  problems = [];
  snowflakes = 0;

  /** `root` is the built package that the processes load. */
  constructor(root, signal) {
    Object.assign(this, { root, signal });
  }

  start(options) {
    const { length } = this.started;
    const settings = {
      root: this.root,
      file: join(this.folder, `${length}`),
      strict: length % 4 === 0,
      ...options,
    };
    const child = fork(new URL('worker.js', import.meta.url), {
      env: { ...process.env, CHAOS: JSON.stringify(settings) },
      execArgv: [],
    });
    const worker = { child, working: new Set(), exited: once(child, 'exit') };
    child.on('exit', (code) => code && this.problems.push(`a process exited with code ${code}`));
    child.on('message', ({ event, kind, count }) => {
      if (event) this.events[event] = (this.events[event] ?? 0) + 1;
      else worker.working.add(kind);
      if (kind === 'snowflake') this.snowflakes += count;
    });
    this.started.push(worker);
    return worker;
  }

  pause(ms) {
    return sleep(ms, undefined, { signal: this.signal });
  }

  /** Waits until each of the workers has made a snowflake and a ticket from now on. */
  async allWork(workers, when) {
    for (const worker of workers) worker.working.clear();
    const deadline = Date.now() + PATIENCE_MS;
    while (workers.some((worker) => worker.working.size < 2)) {
      if (Date.now() > deadline || this.problems.length > 0)
        throw new Error(`Ids did not flow ${when}. ${this.problems} ${JSON.stringify(this.events)}`);
      await this.pause(100);
    }
  }

  async shutDown(workers) {
    for (const { child } of workers) child.disconnect();
    await Promise.all(workers.map((worker) => worker.exited));
  }

  async dispose() {
    for (const { child } of this.started) child.kill('SIGKILL');
    await Promise.all(this.started.map((worker) => worker.exited));
    rmSync(this.folder, { recursive: true });
  }
}
