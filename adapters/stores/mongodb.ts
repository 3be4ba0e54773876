// The store on MongoDB.
import { detailsOf, KeyflakeError, reasonOf } from '../../src/errors.js';
import { invalidOption } from '../../src/input/options.js';
import { larger } from '../../src/larger.js';
import type { KeyStore, LeaseRow, StoreCall } from '../../src/store/key-store.js';
import { fingerprint, withFacts } from './facts.js';
import { COUNTERS, LEASES } from './schema.js';

/** A Db of the mongodb driver. */
export interface MongoDatabase {
  readonly databaseName: string;
  collection(name: string, options: object): unknown;
  listCollections(filter: object, options: object): { toArray(): Promise<unknown[]> };
  command(command: object, options: object): Promise<Record<string, unknown>>;
}

interface Collection {
  find<Document>(filter: object): { toArray(): Promise<Document[]> };
  insertOne(document: object): Promise<unknown>;
  updateOne(filter: object, update: object): Promise<{ matchedCount: number }>;
  findOneAndUpdate(
    filter: object,
    update: object,
    options: object,
  ): Promise<{ lastTicket: { toBigInt(): bigint } } | null>;
}

interface StoredCounter {
  _id: string;
  lastTicket: number | object;
}

interface CollectionInfo {
  name: string;
  info?: { uuid?: { toString(as: 'hex'): string } };
}

interface Hello {
  localTime: Date;
  setVersion?: number;
  msg?: string;
  topologyVersion?: { processId: object };
}

const exact = (value: number | object) => BigInt(typeof value === 'number' ? Math.ceil(value) : `${value}`);

const FORCED_VERSION_STEP = 10_000;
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
  // Until version 6 removed this method, the driver gave its results in another shape.
  if ('stats' in leases)
    throw new KeyflakeError(
      'UNSUPPORTED',
      'This version of mongodb is too old for keyflake. Use mongodb 6 or later.',
    );
  const counters = db.collection(COUNTERS, OPTIONS) as Collection;
  const idOf = (row: Pick<LeaseRow, 'namespace' | 'workerId'>) => `${row.workerId}:${row.namespace}`;

  const explain = (cause: unknown): never => {
    if (detailsOf(cause).code !== UNAUTHORIZED) throw cause;
    throw new KeyflakeError(
      'STORE_DENIED',
      `${name} refused this account: ${reasonOf(cause)}. Grant it find, insert and update on ${LEASES} and ${COUNTERS}, and listCollections.`,
      { cause },
    );
  };
  const insertIfAbsent = (collection: Collection, document: object) =>
    collection.insertOne(document).then(
      () => true,
      (error) => error.code !== DUPLICATE_KEY && explain(error),
    );

  const hello = () => db.command({ hello: 1 }, OPTIONS).catch(explain) as Promise<unknown> as Promise<Hello>;

  async function findLeases(filter: object): Promise<LeaseRow[]> {
    const rows = await leases.find<LeaseRow>(filter).toArray().catch(explain);
    return rows.map(({ namespace, workerId, reservedUntil, token, owner, layout }) => ({
      namespace,
      workerId: Number(workerId),
      reservedUntil: Number(reservedUntil),
      token,
      owner,
      layout,
    }));
  }

  async function readCounters(_id: string | undefined): Promise<Map<string, bigint>> {
    const found = await counters
      .find<StoredCounter>(_id === undefined ? {} : { _id })
      .toArray()
      .catch(explain);
    return new Map(found.map((each) => [each._id, exact(each.lastTicket)]));
  }

  /**
   * Majority writes outlive a failover, but not a restore, which gives each collection a new uuid; nor a
   * forced reconfiguration, which raises the version of the replica set by 10,000 or more.
   */
  async function identify() {
    const listing = db.listCollections({ name: { $in: [LEASES, COUNTERS] } }, OPTIONS);
    const [found, server] = await Promise.all([listing.toArray().catch(explain), hello()]);
    const parts = (found as CollectionInfo[]).map(
      ({ name, info }) => `${name}=${info?.uuid?.toString('hex')}`,
    );
    if (server.setVersion !== undefined)
      parts.push(`forced=${Math.floor(Number(server.setVersion) / FORCED_VERSION_STEP)}`);
    const identity = parts.sort().join('&');
    // An ObjectId that the server makes as it starts. That of a mongos says nothing of the disks behind it.
    const started = server.msg === 'isdbgrid' ? undefined : server.topologyVersion?.processId.toString();
    const run = started === undefined ? undefined : { started };
    return { identity, guard: `${identity}&run=${started}`, run, now: Number(server.localTime) };
  }

  /** No write can test the identity, so it is read just before. */
  async function mayWrite(call?: StoreCall): Promise<boolean> {
    if (call?.identity === undefined) return true;
    const { identity, guard } = await identify();
    return call.identity === guard || call.identity === identity;
  }

  /** Makes the counter, or brings it up to its floor. False if it would then be above `highest`. */
  async function raiseCounter(_id: string, floor: bigint, highest: bigint): Promise<boolean> {
    const [stored] = await counters.find<StoredCounter>({ _id }).toArray().catch(explain);
    const lastTicket = larger(floor, stored ? exact(stored.lastTicket) : 0n);
    if (lastTicket > highest) return false;
    if (!stored) await insertIfAbsent(counters, { _id, lastTicket });
    // This also makes a long of a counter that was set by hand to a double, whose sums would round.
    else
      await counters
        .updateOne({ _id, lastTicket: { $lte: lastTicket } }, { $set: { lastTicket } })
        .catch(explain);
    return true;
  }

  const store: KeyStore = {
    name,

    async readLeases(namespace) {
      const [leases, { localTime }] = await Promise.all([findLeases({ namespace }), hello()]);
      return { leases, now: Number(localTime) };
    },

    insertLease: async (row, call) =>
      (await mayWrite(call)) && insertIfAbsent(leases, { _id: idOf(row), ...row }),

    async updateLease(row, { reservedUntil, token }, call) {
      if (!(await mayWrite(call))) return false;
      const result = await leases
        .updateOne({ _id: idOf(row), reservedUntil, token }, { $set: row })
        .catch(explain);
      return result.matchedCount === 1;
    },

    async advanceCounter({ name: _id, count, floor, max }, call) {
      const highest = max - BigInt(count);
      if (floor > highest || !(await mayWrite(call))) return undefined;
      for (;;) {
        const filter = { _id, lastTicket: { $type: 'long', $gte: floor, $lte: highest } };
        const counter = await counters
          .findOneAndUpdate(filter, { $inc: { lastTicket: BigInt(count) } }, { returnDocument: 'after' })
          .catch(explain);
        if (counter) return counter.lastTicket.toBigInt();
        if (!(await raiseCounter(_id, floor, highest))) return undefined;
      }
    },

    async close() {},

    recovery: {
      async readLease(key) {
        const [server, [lease], counters] = await Promise.all([
          identify(),
          findLeases({ _id: idOf(key) }),
          key.counter === undefined ? undefined : readCounters(key.counter),
        ]);
        return { ...server, lease, counters };
      },
      readCounters,
    },
  };
  return withFacts(store, {
    fingerprint: fingerprint((db as { client?: object }).client ?? db, db.databaseName),
  });
}
