// Starts a server on loopback in a folder of its own, and removes both afterwards.
import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { detailsOf, KeyflakeError } from '../../../src/errors.js';

export interface ServerPlan {
  folder: string;
  url: string;
  command: string;
  args: string[];
  options?: SpawnOptions;
  /** What the server logs once it takes connections. */
  ready: RegExp;
  stopSignal: NodeJS.Signals;
}

const START_TIMEOUT_MS = 120_000;

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** A database server on loopback, whose data goes when it is stopped. */
export class ThrowawayServer {
  private child?: ChildProcess;

  constructor(private readonly plan: ServerPlan) {}

  get url(): string {
    return this.plan.url;
  }

  get folder(): string {
    return this.plan.folder;
  }

  /** `extraArgs` are for this start alone. */
  async start(extraArgs: string[] = []): Promise<this> {
    const { command, args, options, ready } = this.plan;
    // In its own process group, so that Ctrl-C reaches us first and the server outlives our clean-up.
    const child = spawn(command, [...args, ...extraArgs], {
      ...options,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.child = child;
    let log = '';
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve, reject) => {
      const fail = () =>
        reject(
          new KeyflakeError(
            'STORE_UNAVAILABLE',
            `${command} did not start. Its log ends:\n${log.slice(-1500)}`,
          ),
        );
      const read = (chunk: Buffer) => {
        log = log.slice(-4000) + chunk;
        if (ready.test(log)) resolve();
      };
      child.stdout?.on('data', read);
      child.stderr?.on('data', read);
      child.once('error', reject).once('close', fail);
      timer = setTimeout(fail, START_TIMEOUT_MS);
    }).finally(() => clearTimeout(timer));
    return this;
  }

  /** Freezes the server, as a cut in the network would seem to, or lets it go on. */
  setFrozen(isFrozen: boolean): void {
    if (this.child?.pid) process.kill(-this.child.pid, isFrozen ? 'SIGSTOP' : 'SIGCONT');
  }

  /** Signals the server and its children, and waits until they are gone. The data stays. */
  async kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    const { child } = this;
    if (!child?.pid || child.exitCode !== null || child.signalCode !== null) return;
    const closed = once(child, 'close');
    process.kill(-child.pid, signal);
    await closed;
  }

  async stop(): Promise<void> {
    await this.kill(this.plan.stopSignal);
    rmSync(this.plan.folder, { recursive: true, force: true });
  }
}

/** Runs the set-up of a server's folder and starts it, leaving nothing behind if either fails. */
export async function launch(plan: ServerPlan, initialise: () => Promise<unknown>): Promise<ThrowawayServer> {
  const server = new ThrowawayServer(plan);
  try {
    await initialise();
    return await server.start();
  } catch (cause) {
    await server.stop();
    if (detailsOf(cause).code !== 'ENOENT') throw cause;
    throw new KeyflakeError(
      'STORE_UNAVAILABLE',
      `There is no ${(cause as NodeJS.ErrnoException).path} on the PATH. Install it, or give the URL of a running server.`,
      { cause },
    );
  }
}
