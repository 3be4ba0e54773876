import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { writerAmong } from '../clusters/clusters.js';
import { until } from '../support/until.js';

// A short sequence, so that two holders of one worker id collide at once; and a renewal each second.
const LEASE = { layout: { sequenceBits: 5 }, leaseMs: 3000 };
const HEALTHY_MS = 10_000;
/** Long enough for the others to go on without a node that has gone silent. */
const EXPULSION_MS = 9000;
const ROUTINE = ['lease-claimed', 'lease-renewed', 'lease-released'];

/** Writers on every node, while the primary is killed and rejoins, and then a node that is behind is forced to go on. */
export async function cluster(fleet, database) {
  const { nodes, urls, route = () => {} } = database;
  const start = (count) =>
    Array.from({ length: count }, (_, index) =>
      fleet.start({ urls: [urls[index % urls.length]], lease: LEASE, batch: 256, strict: index % 2 === 0 }),
    );
  const early = start(6);
  await fleet.allWork(early, 'at the start');
  await fleet.pause(HEALTHY_MS);
  const unusual = Object.keys(fleet.events).filter((event) => !ROUTINE.includes(event));
  if (unusual.length > 0) fleet.problems.push(`a healthy cluster gave ${unusual}`);

  const primary = await writerAmong(database, nodes);
  await primary.kill();
  await route(nodes.filter((node) => node !== primary));
  await fleet.allWork(early, 'without the primary');
  await database.rejoin(primary);
  await route(nodes);
  await fleet.allWork(early, 'after it had rejoined');
  const needlessLosses = fleet.events['store-forgot'] ?? 0;

  const others = nodes.filter((node) => node !== primary);
  await route(others);
  primary.setFrozen(true);
  await fleet.pause(EXPULSION_MS);
  const forgotten = start(3);
  await fleet.allWork([...early, ...forgotten], 'while a node was cut off');
  await fleet.pause(1000);

  // Those that could tell by their own grants are asleep, so the first newcomers have only the store to go by.
  const witnesses = [...early, ...forgotten];
  for (const { child } of witnesses) child.kill('SIGSTOP');
  await Promise.all(others.map((node) => node.kill()));
  primary.setFrozen(false);
  await database.forceQuorum(primary);
  await writerAmong(database, [primary]);
  await route([primary]);
  if (database.hidesForcedQuorum) await until('the store is recovered', () => recover(urls[0]));
  const late = start(3);
  await fleet.allWork(late, 'in new processes');
  for (const { child } of witnesses) child.kill('SIGCONT');
  const all = [...witnesses, ...late];
  await fleet.allWork(all, 'after the quorum was forced');
  await fleet.shutDown(all);
  if ((fleet.events['store-forgot'] ?? 0) === needlessLosses)
    fleet.problems.push('no event told of the loss');
  return `${all.length} processes on ${urls.length} addresses; ${needlessLosses} events of a loss before the forced quorum`;
}

const recover = (url) => promisify(execFile)('node', ['dist/esm/cli/main.js', 'recover', '--db', url]);
