// A store's own connection, so that no rollback undoes a lease and no drained pool blocks one.
import { platform } from '../../src/platform/node.js';
import { realRuntime } from '../../src/runtime.js';

/** What a statement gave. */
export interface SqlResult {
  /** Each row as an array of values. */
  rows: unknown[][];
  /** How many rows an INSERT or UPDATE changed. */
  changed: number;
  /** MySQL only: the statement's insert id, as text or a bigint if it is large. */
  insertId?: unknown;
}

/** Parameters are always text; statements cast them, so no driver setting can round one. */
export type Query = (sql: string, parameters: string[]) => Promise<SqlResult>;

/** A connection of the store's own. Each statement commits by itself. */
export interface SqlConnection {
  /** Runs one statement, which commits by itself. */
  query: Query;
  /** Whether the socket holds the process open. Without it, an idle connection is closed sooner. */
  keepAlive?(on: boolean): void;
  /** Ends the connection. */
  close(): unknown;
}

export type Connect = () => SqlConnection | Promise<SqlConnection>;

interface Session {
  opening: Promise<SqlConnection>;
  openedAt: number;
  connection?: SqlConnection;
  /** When it last finished a task; undefined until it has. */
  answeredAt?: number;
}

/** Longer than the gap between renewals, and shorter than the patience of most load balancers. */
const IDLE_MS = 30_000;
const IDLE_MS_IF_HOLDING_PROCESS = 1000;
/** A connection that was idle for a while and then stays silent may have been dropped on the way. */
const SUSPECT_AFTER_IDLE_MS = 500;
const SILENCE_MS = 2000;

/** After a switch by address the old server may stay up, and a connection to it would go on taking grants there. */
export const LIFETIME_MS = 60_000;

/** The store leaves a server no later than the user's pool does. Zero or nothing means that the pool has no limit. */
export const lifetimeWithin = (poolSeconds: unknown) =>
  Math.min(LIFETIME_MS, Number(poolSeconds) * 1000 || LIFETIME_MS);

// Taken before a test can fake them: these timers are about the network, not about keys.
const { setTimeout: startTimer, clearTimeout: stopTimer } = globalThis;

/** A connection apart from the user's pool. It opens on demand, and serves one task at a time. */
export class OwnConnection {
  private session?: Session;
  private queue: Promise<unknown> = Promise.resolve();
  private waiting = 0;
  private hangingUp = false;
  private idleTimer?: NodeJS.Timeout;

  constructor(
    private readonly connect: Connect,
    private readonly lifetimeMs: number,
    private readonly onClosed: () => void,
  ) {}

  /** A task may run twice, so it must grant only what its last run was told. */
  run<T>(task: (query: Query) => Promise<T>, signal: AbortSignal): Promise<T> {
    stopTimer(this.idleTimer);
    this.waiting++;
    const result = this.queue.then(() => this.attempt(task, signal)).finally(() => this.finish());
    this.queue = result.catch(() => {});
    return untilAborted(result, signal);
  }

  /** Closes once no task is waiting. A later task opens it again. */
  hangUp(): void {
    this.hangingUp = this.waiting > 0;
    if (this.hangingUp) return;
    stopTimer(this.idleTimer);
    this.drop();
    this.onClosed();
  }

  private async attempt<T>(task: (query: Query) => Promise<T>, signal: AbortSignal): Promise<T> {
    signal.throwIfAborted();
    if (this.session && realRuntime.elapsed() - this.session.openedAt > this.lifetimeMs) this.drop();
    this.session ??= { opening: (async () => this.connect())(), openedAt: realRuntime.elapsed() };
    const { session } = this;
    const isSuspect =
      session.answeredAt !== undefined && Date.now() - session.answeredAt > SUSPECT_AFTER_IDLE_MS;
    try {
      const result = await untilAborted(
        this.perform(task, session),
        signal,
        isSuspect ? SILENCE_MS : undefined,
      );
      session.answeredAt = Date.now();
      return result;
    } catch (error) {
      // After any error the connection is closed, since its state is unknown.
      this.drop();
      // The server may have closed an idle connection, or become a replica; a new one settles it.
      if (session.answeredAt !== undefined) return this.attempt(task, signal);
      throw error;
    }
  }

  private async perform<T>(task: (query: Query) => Promise<T>, session: Session): Promise<T> {
    const connection = await session.opening;
    session.connection = connection;
    if (session === this.session) connection.keepAlive?.(true);
    return task(async (sql, parameters) => {
      if (session !== this.session) throw new Error('the call was abandoned');
      return connection.query(sql, parameters);
    });
  }

  private finish(): void {
    if (--this.waiting > 0) return;
    const connection = this.session?.connection;
    if (this.hangingUp || !connection) {
      this.hangUp();
      return;
    }
    connection.keepAlive?.(false);
    const idleMs = connection.keepAlive ? IDLE_MS : IDLE_MS_IF_HOLDING_PROCESS;
    this.idleTimer = startTimer(() => this.hangUp(), idleMs);
    platform.unref(this.idleTimer);
  }

  private drop(): void {
    const { session } = this;
    this.session = undefined;
    const close = async (connection: SqlConnection) => {
      connection.keepAlive?.(false);
      await connection.close();
    };
    (session?.connection ? close(session.connection) : session?.opening.then(close))?.catch(() => {});
  }
}

function untilAborted<T>(work: Promise<T>, signal: AbortSignal, limitMs?: number): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    const timer = limitMs && startTimer(() => reject(new Error('the connection went silent')), limitMs);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort, { once: true });
    work.then(resolve, reject).finally(() => {
      stopTimer(timer);
      signal.removeEventListener('abort', abort);
    });
  });
}
