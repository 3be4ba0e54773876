// Lets the stores of a process share one connection.
import { releaseWide } from '../../src/process-wide.js';
import { type Connect, LIFETIME_MS, OwnConnection, type Query } from './own-connection.js';

/** One store's use of a connection that it shares with every store of the process that has the same `address`. */
export class ConnectionHandle {
  private readonly calls = new Set<AbortController>();

  constructor(
    private readonly connect: Connect,
    private readonly address: string,
    private readonly lifetimeMs = LIFETIME_MS,
  ) {}

  /** Runs `work`, whose signal is aborted by the caller's and by `close`. */
  async call<T>(work: (signal: AbortSignal) => Promise<T>, deadline?: AbortSignal): Promise<T> {
    const call = new AbortController();
    const abort = () => call.abort(deadline?.reason);
    deadline?.throwIfAborted();
    deadline?.addEventListener('abort', abort);
    this.calls.add(call);
    try {
      return await work(call.signal);
    } finally {
      this.calls.delete(call);
      deadline?.removeEventListener('abort', abort);
    }
  }

  run<T>(task: (query: Query) => Promise<T>, signal: AbortSignal): Promise<T> {
    const open = openConnections();
    const connection =
      open.get(this.address) ??
      new OwnConnection(this.connect, this.lifetimeMs, () => open.delete(this.address));
    open.set(this.address, connection);
    return connection.run(task, signal);
  }

  hangUp(): void {
    openConnections().get(this.address)?.hangUp();
  }

  close(): void {
    for (const call of this.calls) call.abort(new Error('the connection was closed before it answered'));
    this.hangUp();
  }
}

const openConnections = () => releaseWide('connections', () => new Map<string, OwnConnection>());
