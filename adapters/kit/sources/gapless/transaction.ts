// Gapless numbers live and die with the caller's transaction. This makes sure that it is still open.
import { AsyncLocalStorage } from 'node:async_hooks';
import { reasonOf } from '../../../../src/errors.js';
import type { TableAccess } from '../../../catalog/table-access.js';
import type { SqlSession } from '../../../sql/session.js';
import { DIALECTS } from '../../../stores/dialects/index.js';
import type { KeyField } from '../../declare/field.js';

interface Queue {
  transaction: object;
  last: Promise<unknown>;
}

const queues = new WeakMap<object, Queue>();
/** A listener may insert from inside a write. Such inserts queue among themselves, or they would wait for it. */
const innerQueue = new AsyncLocalStorage<Queue>();

/** Gives two rows in such a group. */
const MULTI_PRIMARY = `SHOW VARIABLES WHERE Variable_name = 'group_replication_single_primary_mode' AND Value = 'OFF'
  OR Variable_name = 'group_replication_group_name' AND Value <> ''`;
const GROUP_MODE_KEPT_MS = 60_000;
const groupCheckedUntil = new WeakMap<KeyField, number>();

/** The caller's transaction, as one write with gapless numbers uses it. */
export class GaplessTransaction {
  readonly session: SqlSession;
  /** How to give back each run of numbers that the write has taken. */
  readonly onFailure: (() => Promise<void>)[] = [];
  private readonly transaction: object;

  constructor(
    { sql }: TableAccess,
    private readonly field: KeyField,
  ) {
    if (!sql?.transaction)
      throw field.refuseGapless(
        'this write is in no transaction. Put it in one; for next(), use keysOf(transaction)',
      );
    this.session = sql;
    this.transaction = sql.transaction;
  }

  /** A failed write can give its numbers back only if no later write of the transaction has taken any. */
  inTurn<T>(write: () => Promise<T>): Promise<T> {
    const { transaction } = this;
    const newQueue = () => ({ transaction, last: Promise.resolve() });
    const inner = innerQueue.getStore();
    const queue: Queue = inner?.transaction === transaction ? inner : (queues.get(transaction) ?? newQueue());
    if (queue !== inner) queues.set(transaction, queue);
    const result = queue.last.then(() => innerQueue.run(newQueue(), write));
    queue.last = result.catch(() => {});
    return result;
  }

  /** A transaction that refuses this has ended or will not commit, and that gives the numbers back too. */
  async giveBack(): Promise<void> {
    for (const step of this.onFailure) await step().catch(() => {});
  }

  /** Parameters are marked `?`. Nothing is sent once the library has begun to commit or roll back. */
  readonly query = async (sql: string, ...values: unknown[]): Promise<Record<string, unknown>[]> => {
    const { session } = this;
    if (session.transaction !== this.transaction) throw this.ended();
    return session.query(DIALECTS[session.dialect].withPlaceholders(sql), values.map(String));
  };

  /** PostgreSQL: a lock that needs no table, held until the transaction ends. */
  async lockName(name: string): Promise<void> {
    await this.query('SELECT 1 AS one FROM pg_advisory_xact_lock(hashtext(?))', name);
  }

  /**
   * After a deadlock, MySQL rolls the transaction back and commits each later statement by itself,
   * unknown to the library. So the server is asked.
   */
  async confirmOpen(): Promise<void> {
    const { dialect, isOpen = () => this.keepsSavepoint() } = this.session;
    if (dialect === 'mysql' && !(await isOpen())) throw this.ended();
  }

  /**
   * In a multi-primary group, any savepoint can make MySQL forget that it has rolled a transaction back for
   * another member's. That one then commits its number too.
   */
  async refuseMultiPrimary(): Promise<void> {
    if (this.session.dialect !== 'mysql' || performance.now() < (groupCheckedUntil.get(this.field) ?? 0))
      return;
    if ((await this.query(MULTI_PRIMARY)).length === 2)
      throw this.field.refuseGapless(
        'a replication group with several primaries can commit one twice. Switch the group to a single primary, or take strict tickets, which may leave gaps',
      );
    groupCheckedUntil.set(this.field, performance.now() + GROUP_MODE_KEPT_MS);
  }

  /** Outside a transaction, a savepoint is gone as soon as it is set. */
  private async keepsSavepoint(): Promise<boolean> {
    await this.query('SAVEPOINT keyflake');
    try {
      await this.query('RELEASE SAVEPOINT keyflake');
      return true;
    } catch (error) {
      if (/SAVEPOINT keyflake does not exist/.test(reasonOf(error))) return false;
      throw error;
    }
  }

  private ended() {
    return this.field.refuseGapless(
      'its transaction ended before this write did, perhaps by a deadlock. Await each write, and after an error run the whole transaction again',
    );
  }
}
