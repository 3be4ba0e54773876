// doctor's examination of a MongoDB database.
import type { Collection } from 'mongodb';
import { ticketBreach } from '../../adapters/catalog/rules.js';
import { typeOf } from '../../adapters/documents/declare/document-key.js';
import { drivers } from '../../adapters/stores/open.js';
import { COUNTERS, LEASES } from '../../adapters/stores/schema.js';
import type { Examination, Finding } from './finding.js';
import { checkSharding } from './sharding-checks.js';
import { checkClock, checkCounter, checkWorkerIds, type HeldLease } from './store-checks.js';

export async function examineMongodb(url: string): Promise<Examination> {
  const client = new (await drivers.mongodb()).MongoClient(url, {
    serverSelectionTimeoutMS: 5000,
    promoteLongs: false,
  });
  try {
    const db = client.db();
    const now = async () => Number((await db.command({ hello: 1 })).localTime);
    const held = await db
      .collection(LEASES)
      .find<HeldLease>({ owner: { $ne: '' }, reservedUntil: { $gt: await now() } })
      .toArray();
    const counters = new Map(
      (await db.collection(COUNTERS).find().toArray()).map(({ _id, lastTicket }) => [
        `${_id}`,
        integerOf(lastTicket),
      ]),
    );
    const findings = [...checkWorkerIds(held), ...(await checkClock(now)), ...(await checkSharding(client))];
    const names = (await db.listCollections({ type: 'collection' }, { nameOnly: true }).toArray())
      .map(({ name }) => name)
      .filter((name) => !name.startsWith('system.') && name !== LEASES && name !== COUNTERS);
    for (const name of names) {
      // The index sorts by type first, so its two ends differ if any two ids do.
      const edge = async (filter: object, _id: 1 | -1): Promise<unknown> =>
        (await db.collection(name).findOne(filter, { projection: { _id: 1 }, sort: { _id } }))?._id;
      const [first, last] = (await Promise.all([edge({}, 1), edge({}, -1)])).map(
        (id) => typeOf(id) ?? typeof id,
      );
      if (first !== last) {
        const problem = `Its _ids are of several types, from ${first} to ${last}. A range or a cursor on _id sees only one type.`;
        findings.push({
          severity: 'warning',
          check: 'mixed-id-types',
          subject: name,
          problem,
          cure: 'Page by a date field, or copy the old documents to ids of one type.',
        });
      }
      findings.push(...(await checkIndexes(db.collection(name), [...counters.keys()])));
      const counter = counters.get(`${name}._id`);
      if (counter !== undefined)
        findings.push(
          ...checkCounter(`${name}._id`, counter, integerOf(await edge({ _id: { $gte: 0 } }, -1))),
        );
    }
    return { findings, hasStore: held.length + counters.size > 0, tables: names.length };
  } finally {
    await client.close();
  }
}

/** The top-level fields that take tickets are known by their counters' names. */
async function checkIndexes(collection: Collection, counters: string[]): Promise<Finding[]> {
  const table = collection.collectionName;
  const fields = new Set(
    counters
      .filter((name) => name.startsWith(`${table}.`))
      .map((name) => name.slice(table.length + 1).replace(/\[.*/s, '')),
  );
  const indexes = fields.size > 0 ? await collection.indexes() : [];
  return [...fields].flatMap((column) => {
    const isGuarded =
      column === '_id' || column.includes('.') || indexes.some(({ unique, key }) => unique && column in key);
    const breach = ticketBreach({ table, column }, { lacksUniqueIndex: !isGuarded });
    return breach ? { severity: 'serious', subject: `${table}.${column}`, ...breach } : [];
  });
}

function integerOf(value: unknown): bigint | undefined {
  return typeof value === 'number'
    ? BigInt(Math.ceil(value))
    : /^\d+$/.test(`${value}`)
      ? BigInt(`${value}`)
      : undefined;
}
