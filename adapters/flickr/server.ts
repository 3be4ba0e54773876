// One MySQL server of Flickr's scheme.
import { setTimeout as sleep } from 'node:timers/promises';
import { detailsOf, KeyflakeError, reasonOf } from '../../src/errors.js';
import { checkName } from '../../src/input/options.js';
import { callStore } from '../../src/store/call-store.js';
import type { TicketRun } from '../../src/ticket/generator.js';
import { ConnectionHandle } from '../stores/connection-handle.js';
import { quote } from '../stores/dialects/index.js';
import { MYSQL } from '../stores/dialects/mysql.js';
import { fingerprint } from '../stores/facts.js';
import { type MysqlPool, mysqlConnector } from '../stores/mysql-connection.js';
import type { SqlResult } from '../stores/own-connection.js';
import { describe, type Share } from './share.js';

type Query = (sql: string) => Promise<SqlResult>;

const AUTO_INCREMENT_FAILED = 1467;
const OUT_OF_RANGE = 1264;
const SETTINGS = '@@global.auto_increment_increment, @@global.auto_increment_offset';

export function misconfigured(server: string, problem: string): KeyflakeError {
  return new KeyflakeError('TICKET_SERVER_MISCONFIGURED', `${server} ${problem}.`);
}

/** One MySQL server with Flickr's ticket table. */
export class TicketServer {
  readonly name: string;
  readonly table: string;
  private readonly connection: ConnectionHandle;

  constructor(
    pool: MysqlPool,
    table: string | undefined,
    private readonly timeoutMs: number,
  ) {
    const { name, connect } = mysqlConnector(pool);
    this.name = name;
    this.table = quote('mysql', checkName('table', table ?? 'Tickets64'));
    // Not shared with a store, since the scheme depends on the session's settings.
    this.connection = new ConnectionHandle(connect, fingerprint(this));
  }

  /** The server's share, and the latest ticket in its table. */
  inspect(): Promise<Share & { latest?: bigint }> {
    return this.run(async (query) => {
      const [increment, offset, latest] = await integers(
        query,
        `${SETTINGS}, (SELECT MAX(id) FROM ${this.table})`,
      );
      return { ...this.share(increment, offset), latest };
    });
  }

  take(count: number): Promise<TicketRun & { share: Share }> {
    return this.run(async (query) => {
      for (;;) {
        await this.replace(query, `(stub) VALUES ${Array(count).fill("('a')").join()}`);
        const [increment, offset, first, ...session] = await integers(
          query,
          `${SETTINGS}, LAST_INSERT_ID(), @@session.auto_increment_increment, @@session.auto_increment_offset`,
        );
        const share = this.share(increment, offset);
        if (session[0] === increment && session[1] === offset) {
          return { first: first as bigint, count, step: share.increment, share };
        }
        // The share was narrowed after this session began, so those tickets may now be another server's.
        await query('SET SESSION auto_increment_increment = DEFAULT, auto_increment_offset = DEFAULT');
      }
    });
  }

  /** REPLACE deadlocks on InnoDB whenever two run at once. The loser took nothing, and tries again. */
  async replace(query: Query, values: string): Promise<void> {
    for (let attempt = 0; ; attempt++) {
      try {
        await query(`REPLACE INTO ${this.table} ${values}`);
        return;
      } catch (error) {
        if (MYSQL.classify(error) !== 'contention') throw error;
        await sleep(Math.random() * Math.min(2 ** attempt, 50));
      }
    }
  }

  run<T>(task: (query: Query) => Promise<T>): Promise<T> {
    const { connection, timeoutMs } = this;
    return callStore({ store: this, timeoutMs }, () =>
      connection
        .call((signal) => connection.run((query) => task((sql) => query(sql, [])), signal))
        .catch((error) => this.explain(error)),
    );
  }

  async close(): Promise<void> {
    this.connection.close();
  }

  private share(increment = 0n, offset = 0n): Share {
    if (offset <= increment) return { increment, offset };
    throw misconfigured(
      this.name,
      `has ${describe({ increment, offset })}. MySQL ignores an offset above the increment; lower it`,
    );
  }

  private explain(cause: unknown): never {
    const failure = MYSQL.classify(cause);
    const { errno = 0 } = detailsOf(cause);
    if (failure === 'missing-table') {
      throw misconfigured(
        this.name,
        `has no table ${this.table}. Name the table in the options, or add a new server with addFlickrServer()`,
      );
    }
    if (failure === 'denied' || errno === 1227) {
      throw new KeyflakeError(
        'STORE_DENIED',
        `${this.name} refused: ${reasonOf(cause)}. Grant the account that privilege.`,
        { cause },
      );
    }
    if (failure === 'duplicate' || [AUTO_INCREMENT_FAILED, OUT_OF_RANGE].includes(errno)) {
      throw new KeyflakeError(
        'COUNTER_EXHAUSTED',
        `${this.table} on ${this.name} has reached the maximum of its id column. Widen the column.`,
        { cause },
      );
    }
    throw cause;
  }
}

async function integers(query: Query, expressions: string): Promise<(bigint | undefined)[]> {
  const { rows } = await query(`SELECT ${expressions}`);
  return (rows[0] ?? []).map((value) => (value === null ? undefined : BigInt(value as string | number)));
}
