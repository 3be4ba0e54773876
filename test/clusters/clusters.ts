import { startRelay } from '../support/relay.js';
import { until } from '../support/until.js';
import { galera } from './galera.js';
import { groupReplication } from './group-replication.js';
import { mongodbReplicaSet, shardedMongodb } from './sharded-mongodb.js';

/** The first of the nodes that takes writes. */
export function writerAmong(cluster, nodes) {
  return until('a node takes writes', async () => {
    for (const node of nodes) if (await cluster.takesWrites(node).catch(() => false)) return node;
    return undefined;
  });
}

/** Gives each node an address, which `route` leads to that node if it takes writes, and otherwise to one that does. */
async function behindBalancer(own, cluster) {
  const relays = await Promise.all(cluster.nodes.map(async ({ url }) => own(await startRelay(url))));
  async function route(running) {
    for (const [index, relay] of relays.entries()) {
      const home = running.filter((node) => node === cluster.nodes[index]);
      const { url } = await writerAmong(cluster, [...home, ...running]);
      if (relay.target.href !== url) relay.cut();
      relay.target = new URL(url);
    }
  }
  await route(cluster.nodes);
  return { ...cluster, urls: relays.map(({ url }) => url), route };
}

/** Each takes a function that registers what must be stopped afterwards. */
export const CLUSTERS = {
  'group-one-primary': async (own) =>
    behindBalancer(own, await groupReplication(own, { isMultiPrimary: false })),
  'group-multi-primary': async (own) =>
    behindBalancer(own, await groupReplication(own, { isMultiPrimary: true })),
  galera: async (own) => behindBalancer(own, await galera(own)),
  'mongodb-replica-set': mongodbReplicaSet,
  'mongodb-sharded': shardedMongodb,
};
