export interface SqlResult {
  rows: unknown[][];
  changed: number;
  insertId?: unknown;
}

/** Parameters are always text; statements cast them, so no driver setting can round one. */
export type Query = (sql: string, parameters?: string[]) => Promise<SqlResult>;

export interface SqlConnection {
  /** Waits for the connection to open first. */
  query: Query;
  /** Whether the socket holds the process open. */
  keepAlive(on: boolean): void;
  close(): void;
}

interface Session {
  connection: SqlConnection;
  proven: boolean;
}

/** A connection apart from the user's pool: opened on demand, used by one task at a time, dropped on doubt. */
export class OwnConnection {
  private session?: Session;
  private queue: Promise<unknown> = Promise.resolve();
  private readonly pending = new Set<(error: Error) => void>();

  constructor(private readonly connect: () => SqlConnection) {}

  /** A task may run twice, so it must grant only what its last run was told. */
  run<T>(task: (query: Query) => Promise<T>): Promise<T> {
    const result = new Promise<T>((resolve, reject) => {
      this.pending.add(reject);
      this.queue
        .then(() => this.attempt(task, () => this.pending.has(reject)))
        .finally(() => this.pending.delete(reject))
        .then(resolve, reject);
    });
    this.queue = result.catch(() => {});
    return result;
  }

  close(): void {
    for (const reject of this.pending) reject(new Error('the connection was closed before it answered'));
    this.pending.clear();
    this.drop(this.session);
  }

  private async attempt<T>(task: (query: Query) => Promise<T>, wanted: () => boolean): Promise<T> {
    const checkWanted = () => {
      if (!wanted()) throw new Error('the call was abandoned');
    };
    checkWanted();
    this.session ??= { connection: this.connect(), proven: false };
    const { session } = this;
    session.connection.keepAlive(true);
    try {
      const result = await task(async (sql, parameters) => {
        checkWanted();
        return session.connection.query(sql, parameters);
      });
      session.proven = true;
      session.connection.keepAlive(false);
      return result;
    } catch (error) {
      this.drop(session);
      // The server may have closed an idle connection, or become a replica; a new one settles it.
      if (session.proven) return this.attempt(task, wanted);
      throw error;
    }
  }

  private drop(session: Session | undefined): void {
    if (!session || session !== this.session) return;
    this.session = undefined;
    session.connection.keepAlive(false);
    session.connection.close();
  }
}
