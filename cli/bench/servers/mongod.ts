// A throwaway MongoDB, for benchmarks and tests.
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { drivers } from '../../../adapters/stores/open.js';
import { freePort, launch, type ThrowawayServer } from './throwaway-server.js';

const SET = 'keyflake';
const ELECTION_PATIENCE_MS = 120_000;

export interface ReplicaSet {
  url: string;
  /** Waits until a member takes writes. */
  primary(): Promise<ThrowawayServer>;
  stop(): Promise<unknown>;
}

/** Starts the `mongod` on the PATH. */
export async function startMongod(settings: string[]): Promise<ThrowawayServer> {
  const folder = mkdtempSync(join(tmpdir(), 'keyflake-mongodb-'));
  const port = await freePort();
  const url = `mongodb://127.0.0.1:${port}/keyflake?directConnection=true`;
  const args = [
    '--dbpath',
    folder,
    '--bind_ip',
    '127.0.0.1',
    '--port',
    `${port}`,
    '--nounixsocket',
    ...settings,
  ];
  return launch(
    { folder, url, command: 'mongod', args, ready: /Waiting for connections/, stopSignal: 'SIGKILL' },
    async () => {},
  );
}

export async function startReplicaSet(size = 1): Promise<ReplicaSet> {
  const { MongoClient } = await drivers.mongodb();
  const servers = new Map<string, ThrowawayServer>();
  const stop = () => Promise.all([...servers.values()].map((server) => server.stop()));

  async function command(url: string, document: object) {
    const client = new MongoClient(url, { serverSelectionTimeoutMS: ELECTION_PATIENCE_MS });
    return client
      .db('admin')
      .command(document)
      .finally(() => client.close());
  }

  try {
    while (servers.size < size) {
      const server = await startMongod(['--replSet', SET]);
      servers.set(new URL(server.url).host, server);
    }
    const hosts = [...servers.keys()];
    const url = `mongodb://${hosts.join(',')}/keyflake?replicaSet=${SET}`;
    const primary = async () => servers.get((await command(url, { hello: 1 })).me) as ThrowawayServer;
    const members = hosts.map((host, _id) => ({ _id, host }));
    await command(`mongodb://${hosts[0]}/?directConnection=true`, { replSetInitiate: { _id: SET, members } });
    await primary();
    return { url, primary, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
