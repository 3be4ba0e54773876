// What doctor says of a sharded MongoDB.
import type { MongoClient } from 'mongodb';
import { COUNTERS, LEASES } from '../../adapters/stores/schema.js';
import type { Finding } from './finding.js';

/** What sharding does to keys, and to a store, behind mongos. */
export async function checkSharding(client: MongoClient): Promise<Finding[]> {
  const db = client.db();
  if ((await db.command({ hello: 1 })).msg !== 'isdbgrid') return [];
  const findings: Finding[] = [
    {
      severity: 'note',
      check: 'unseen-quorum',
      subject: 'The database',
      problem:
        'Behind mongos, keyflake cannot see a forced reconfiguration of the shard that holds its collections.',
      cure: 'After one, run: keyflake recover --db <url>',
    },
  ];
  const prefix = `${db.databaseName}.`;
  const sharded = await client
    .db('config')
    .collection<{ _id: string; key: Record<string, unknown>; unsplittable?: boolean }>('collections')
    .find({ _id: { $gte: prefix, $lt: `${db.databaseName}/` }, unsplittable: { $ne: true } })
    .toArray()
    // Most accounts may not read this.
    .catch(() => []);
  for (const { _id, key } of sharded) {
    const subject = _id.slice(prefix.length);
    if ([LEASES, COUNTERS].includes(subject) && Object.keys(key).join() !== '_id') {
      const problem = 'It is sharded by another key than _id, so two shards may each grant the same ids.';
      findings.push({ severity: 'serious', check: 'sharded-store', subject, problem, cure: 'Unshard it.' });
    } else if (Object.keys(key)[0] === '_id' && key._id !== 'hashed') {
      const problem = 'It is sharded by ranges of _id, so keys in time order all go to one shard.';
      const cure = 'If that shard is the limit, reshard by { _id: "hashed" }.';
      findings.push({ severity: 'note', check: 'ranged-shard-key', subject, problem, cure });
    }
  }
  return findings;
}
