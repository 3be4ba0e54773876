const PROCESSES = 16;
// No spare worker ids and a short sequence: a newcomer has to reuse a slot, and its ticks are full.
const LEASE = {
  layout: { sequenceBits: 5 },
  workerIds: { max: PROCESSES - 1 },
  leaseMs: 2000,
  timeoutMs: 1500,
};
const PAST_THE_LEASE_MS = 2 * LEASE.leaseMs;

/** Runs rounds of faults until the processes have made `wanted` snowflakes. */
export async function outages(fleet, database, wanted) {
  const start = (behindMs) => fleet.start({ urls: [database.url], behindMs, lease: LEASE });
  const workers = Array.from({ length: PROCESSES }, () => start(0));
  let rounds = 0;
  await fleet.allWork(workers, 'at the start');
  do {
    const [stopped, ...killed] = [0, 1, 2].map((offset) => (rounds * 3 + offset) % PROCESSES);
    workers[stopped].child.kill('SIGSTOP');
    for (const index of killed) {
      workers[index].child.kill('SIGKILL');
      workers[index] = start(3000 + Math.random() * 7000);
    }
    await fleet.pause(PAST_THE_LEASE_MS);
    workers[stopped].child.kill('SIGCONT');
    await fleet.allWork(workers, 'after processes were killed and stopped');
    await database.outage(PAST_THE_LEASE_MS);
    await fleet.allWork(workers, 'after the database came back');
    rounds++;
  } while (fleet.snowflakes < wanted);
  await fleet.shutDown(workers);
  return `${rounds} rounds, each of two kills, one stop and one database outage`;
}
