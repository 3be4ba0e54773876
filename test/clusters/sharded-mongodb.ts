import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MongoClient } from 'mongodb';
import { startMongod } from '../../cli/bench/servers/mongod.js';
import { freePort, launch } from '../../cli/bench/servers/throwaway-server.js';
import { until } from '../support/until.js';

export async function command(url, document) {
  const client = new MongoClient(url, { serverSelectionTimeoutMS: 5000 });
  return client
    .db('admin')
    .command(document)
    .finally(() => client.close());
}

const hostOf = (server) => new URL(server.url).host;
const takesWrites = async (node) => (await command(node.url, { hello: 1 })).isWritablePrimary;

async function replicaSet(own, name, size, ...settings) {
  const nodes = [];
  while (nodes.length < size)
    nodes.push(own(await startMongod(['--replSet', name, '--wiredTigerCacheSizeGB', '0.25', ...settings])));
  const members = nodes.map((node, _id) => ({ _id, host: hostOf(node) }));
  const config = {
    _id: name,
    members,
    settings: { electionTimeoutMillis: 3000, heartbeatIntervalMillis: 500 },
  };
  await command(nodes[0].url, { replSetInitiate: config });
  await until('there is a primary', async () => (await Promise.all(nodes.map(takesWrites))).includes(true));
  return { nodes, address: `${name}/${nodes.map(hostOf)}` };
}

/** What a scenario does to a replica set of three. */
const operating = (nodes) => ({
  nodes,
  takesWrites,
  rejoin: (node) => node.start(),
  async forceQuorum(node) {
    const { config } = await command(node.url, { replSetGetConfig: 1 });
    const members = config.members.filter(({ host }) => host === hostOf(node));
    await command(node.url, { replSetReconfig: { ...config, members }, force: true });
  },
});

export async function mongodbReplicaSet(own) {
  const { nodes } = await replicaSet(own, 'keyflake', 3);
  const url = `mongodb://${nodes.map(hostOf)}/keyflake?replicaSet=keyflake`;
  return { ...operating(nodes), urls: [url, url, url] };
}

/** Two routers and two shards. The first shard has three members, and the database `keyflake`. */
export async function shardedMongodb(own) {
  const [config, first, second] = await Promise.all([
    replicaSet(own, 'config', 1, '--configsvr'),
    replicaSet(own, 'first', 3, '--shardsvr'),
    replicaSet(own, 'second', 1, '--shardsvr'),
  ]);
  const urls = [];
  while (urls.length < 2) {
    const port = await freePort();
    const plan = {
      folder: mkdtempSync(join(tmpdir(), 'keyflake-mongos-')),
      url: `mongodb://127.0.0.1:${port}/keyflake`,
      command: 'mongos',
      args: ['--configdb', config.address, '--bind_ip', '127.0.0.1', '--port', `${port}`, '--nounixsocket'],
      ready: /Waiting for connections/,
      stopSignal: 'SIGKILL',
    };
    urls.push(own(await launch(plan, async () => {})).url);
  }
  for (const { address } of [first, second]) await command(urls[0], { addShard: address });
  await command(urls[0], { enableSharding: 'keyflake', primaryShard: 'first' });
  return { ...operating(first.nodes), urls, hidesForcedQuorum: true };
}
