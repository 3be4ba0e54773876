// Runs the kit's SQL through a Prisma client.
import { RecentMap } from '../../src/recent-map.js';
import { releaseWide, type SqlSession } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { type Call, type RawClient, transactionOf } from './patches/internals.js';

const MAX_FAILED_KEPT = 10_000;

/** The ids of the latest transactions in which a statement failed. MySQL may have ended these. */
const failedTransactions = () =>
  releaseWide('prisma-failed', () => new RecentMap<string, true>(MAX_FAILED_KEPT));

/** Every operation passes through this, raw ones too. */
export function notingFailures(client: RawClient): RawClient {
  return client.$extends({ query: { $allOperations: (call: Call) => runNotingFailure(client, call) } });
}

async function runNotingFailure(client: RawClient, call: Call): Promise<unknown> {
  try {
    return await call.query(call.args);
  } catch (error) {
    const id = transactionOf(client, call)?.transaction.id;
    if (id) failedTransactions().set(id, true);
    throw error;
  }
}

/** Raw, so that no other extension filters it; inside the caller's transaction, which may hold the last connection. */
export function rawSession(
  client: RawClient,
  dialect: SqlDialect,
  call: Call | undefined,
  joinsTransaction: boolean,
): SqlSession {
  const { transaction, inside } = (call && transactionOf(client, call)) ?? {};
  const query: SqlSession['query'] = async (sql, values) =>
    (inside?.() ?? client)
      .$queryRawUnsafe(sql, ...values)
      .then(undefined, (error) => Promise.reject(asRetryable(error)));

  // Prisma cannot send SAVEPOINT. This statement fails inside a transaction, which Prisma would log each time.
  async function isOpen(): Promise<boolean> {
    if (!failedTransactions().has(transaction?.id ?? '')) return true;
    return query('SET TRANSACTION READ WRITE', []).then(
      () => false,
      (error: Error) => /\b1568\b/.test(error.message),
    );
  }
  return { dialect, query, transaction, joinsTransaction, isOpen };
}

/** Prisma reports a deadlock or a serialization failure as P2034, which retry loops look for, unless the statement was raw. */
function asRetryable(error: Error & { code?: string }): Error {
  const isConflict = error.code === 'P2010' && /Code: `(40001|40P01|1213|1020)`/.test(error.message);
  return isConflict ? Object.assign(error, { code: 'P2034' }) : error;
}
