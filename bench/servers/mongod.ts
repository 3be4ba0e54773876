import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { drivers } from '../../adapters/stores/open.js';
import { freePort, launch, type ThrowawayServer } from './throwaway-server.js';

/** Starts the `mongod` on the PATH, by default as a replica set of one. */
export async function startMongod(settings = ['--replSet', 'keyflake']): Promise<ThrowawayServer> {
  const { MongoClient } = await drivers.mongodb();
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
  const server = await launch(
    { folder, url, command: 'mongod', args, ready: /Waiting for connections/, stopSignal: 'SIGKILL' },
    async () => {},
  );
  if (settings.includes('--replSet')) {
    const client = new MongoClient(url);
    const admin = client.db('admin');
    await admin.command({
      replSetInitiate: { _id: 'keyflake', members: [{ _id: 0, host: `127.0.0.1:${port}` }] },
    });
    while (!(await admin.command({ hello: 1 })).isWritablePrimary) await sleep(50);
    await client.close();
  }
  return server;
}
