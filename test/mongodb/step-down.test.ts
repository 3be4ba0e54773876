import { describe, onTestFinished, test } from 'vitest';
import { startReplicaSet } from '../../cli/bench/servers/mongod.js';
import { expectAscending, idsIn, succeed } from '../support/helpers.js';
import { locate } from '../support/servers.js';

describe.runIf(locate('mongod'))('when the primary steps down', () => {
  test.each(['store', 'keyedCollection', 'pkFactory', 'mongoose'])(
    'a process that uses %s lives, and its write is retried',
    async (client) => {
      const { url, stop } = await startReplicaSet();
      onTestFinished(stop);
      const output = await succeed('node', ['test/mongodb/step-down.js', client, url]);
      expectAscending(idsIn(output));
    },
  );
});
