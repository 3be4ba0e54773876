import { Cluster } from './cluster.js';
import { SwitchedAddress, TwoPrimaries } from './two-servers.js';

// Long ticks of four ids, so that two owners of one tick are all but sure to collide.
const lease = (workerBits, maxClockSkewMs, stripeBits) => ({
  layout: { tickMs: 50, workerBits, sequenceBits: 2, timeBits: 40, stripeBits },
  leaseMs: 400,
  timeoutMs: 150,
  maxClockSkewMs,
});

const ON_SEVERAL_SERVERS = {
  lease: lease(5, 300),
  faultyMs: 7000,
  clockJumpMs: 300,
  storeClockJumpMs: 0,
  losses: 1,
};

/** Seeds take these in turn. `clockJumpMs` is how far a clock may jump either way. */
export const SCENARIOS = [
  // Nothing is lost, and no clock can be trusted. There are fewer worker ids than processes.
  { lease: lease(1, 1000), faultyMs: 4000, clockJumpMs: 1200, storeClockJumpMs: 600, losses: 0 },
  // Writes are lost while clocks keep within the limit: with room to change halves, and without.
  { lease: lease(5, 300), faultyMs: 7000, clockJumpMs: 300, storeClockJumpMs: 0, losses: 2 },
  { lease: lease(1, 300), faultyMs: 4000, clockJumpMs: 300, storeClockJumpMs: 0, losses: 2 },
  // Striped, with a new stripe every 400 ms.
  { lease: lease(2, 300, 3), faultyMs: 4000, clockJumpMs: 300, storeClockJumpMs: 0, losses: 1 },
  // A healthy cluster, in which no loss may be seen; and one whose quorum is forced.
  { ...ON_SEVERAL_SERVERS, Store: Cluster, losses: 0 },
  { ...ON_SEVERAL_SERVERS, Store: Cluster },
  // Nothing orders the tickets of two servers that take writes at once.
  { ...ON_SEVERAL_SERVERS, Store: SwitchedAddress, isUnordered: true },
  { ...ON_SEVERAL_SERVERS, Store: TwoPrimaries, sources: ['block', 'strict'], staysDown: true },
];
