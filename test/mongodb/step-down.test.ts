import { afterAll, beforeAll, describe, test } from 'vitest';
import { startMongod } from '../../bench/servers/mongod.js';
import { expectAscending, succeed } from '../support/helpers.js';
import { locate } from '../support/servers.js';

describe.skipIf(!locate('mongod'))('when the primary steps down', () => {
  let server: Awaited<ReturnType<typeof startMongod>>;
  beforeAll(async () => {
    server = await startMongod();
  });
  afterAll(() => server.stop());

  for (const client of ['store', 'keyedCollection', 'pkFactory', 'mongoose']) {
    test(`a process that uses ${client} lives, and its write is retried`, async () => {
      const url = server.url.replace('directConnection=true', 'replicaSet=keyflake');
      const output = await succeed('node', ['test/mongodb/step-down.js', client, url]);
      expectAscending(output.trim().split('\n').map(BigInt));
    });
  }
});
