import { KeyflakeError, reasonOf } from '../../src/errors.js';
import { invalidOption } from '../../src/input/options.js';
import type { KeyStore, LeaseRow } from '../../src/store/key-store.js';
import { COUNTERS, LEASES } from './schema.js';

/** A Db of the mongodb driver. */
export interface MongoDatabase {
  readonly databaseName: string;
  collection(name: string, options: object): unknown;
  command(command: object, options: object): Promise<Record<string, unknown>>;
}

interface Collection {
  find(filter: object): { toArray(): Promise<LeaseRow[]> };
  insertOne(document: object): Promise<unknown>;
  updateOne(filter: object, update: object): Promise<{ matchedCount: number }>;
  findOneAndUpdate(
    filter: object,
    update: object,
    options: object,
  ): Promise<{ lastTicket: { toBigInt(): bigint } } | null>;
}

const DUPLICATE_KEY = 11000;
const UNAUTHORIZED = 13;

/** Set in full, because the user's client may read from secondaries or not wait for writes. */
const OPTIONS = {
  writeConcern: { w: 'majority', journal: true },
  readConcern: { level: 'local' },
  readPreference: 'primary',
  // Longs, not bigints: a bigint in a "not primary" error crashes the driver's monitor.
  useBigInt64: false,
  promoteLongs: false,
  promoteValues: true,
  raw: false,
};

/** Uses no session, so no transaction of the user's can take a grant back. */
export function mongoStore(db: MongoDatabase): KeyStore {
  if (typeof db?.databaseName !== 'string') throw invalidOption('db', db, 'a Db, from client.db()');
  const name = `MongoDB database "${db.databaseName}"`;
  const leases = db.collection(LEASES, OPTIONS) as Collection;
  const counters = db.collection(COUNTERS, OPTIONS) as Collection;
  const idOf = (row: LeaseRow) => `${row.workerId}:${row.namespace}`;

  const explain = (cause: unknown): never => {
    if (Object(cause).code !== UNAUTHORIZED) throw cause;
    throw new KeyflakeError(
      'STORE_DENIED',
      `${name} refused this account: ${reasonOf(cause)}. Grant it find, insert and update on ${LEASES} and ${COUNTERS}.`,
      { cause },
    );
  };
  const insertIfAbsent = (collection: Collection, document: object) =>
    collection.insertOne(document).then(
      () => true,
      (error) => error.code !== DUPLICATE_KEY && explain(error),
    );

  return {
    name,

    async readLeases(namespace) {
      const [rows, { localTime }] = await Promise.all([
        leases.find({ namespace }).toArray(),
        db.command({ hello: 1 }, OPTIONS),
      ]).catch(explain);
      return {
        now: Number(localTime),
        leases: rows.map(({ workerId, reservedUntil, token, owner, layout }) => ({
          namespace,
          workerId: Number(workerId),
          reservedUntil: Number(reservedUntil),
          token,
          owner,
          layout,
        })),
      };
    },

    insertLease: (row) => insertIfAbsent(leases, { _id: idOf(row), ...row }),

    async updateLease(row, { reservedUntil, token }) {
      const result = await leases
        .updateOne({ _id: idOf(row), reservedUntil, token }, { $set: row })
        .catch(explain);
      return result.matchedCount === 1;
    },

    async advanceCounter({ name: _id, count, floor, max }) {
      const highest = max - BigInt(count);
      if (floor > highest) return undefined;
      // A counter that was raised by hand in a shell may be a double, whose sums would round.
      const last = { $toLong: { $max: ['$lastTicket', floor] } };
      const update = [{ $set: { lastTicket: { $add: [last, BigInt(count)] } } }];
      const advance = () =>
        counters
          .findOneAndUpdate({ _id, lastTicket: { $lte: highest } }, update, { returnDocument: 'after' })
          .catch(explain);
      const counter =
        (await advance()) ?? (await insertIfAbsent(counters, { _id, lastTicket: 0n }).then(advance));
      return counter?.lastTicket.toBigInt();
    },

    async close() {},
  };
}
