import { decodeSnowflake, encodeSnowflake } from '../../src/snowflake/codec.js';
import { Database } from './database.js';
import { Machine } from './machine.js';
import { SCENARIOS } from './scenarios.js';
import { World } from './world.js';

const PROCESSES = 5;
const RECOVERY_LIMIT_MS = 60_000;
const EXPECTED = [
  'STORE_TIMEOUT',
  'STORE_UNAVAILABLE',
  'WORKERS_EXHAUSTED',
  'CLOCK_SKEW',
  'LEASE_EXPIRED',
  'CLOSED',
];

/** Runs the real lease and ticket code through one seed's faults. `problem` is the first broken promise. */
export async function simulate(seed, { leaseSnowflakeOn, createTicketsOn }) {
  const world = new World(seed);
  const scenario = SCENARIOS[seed % SCENARIOS.length];
  const { lease, faultyMs, clockJumpMs, storeClockJumpMs, losses, Store = Database, sources } = scenario;
  const database = new Store(world);
  const seen = { snowflake: new Set(), ticket: new Set() };
  const result = { problem: undefined, ids: 0, checksum: 0n, wasStopped: false };
  let highestTicket = 0n;
  const fail = (problem) => {
    result.problem ??= `${problem} at ${world.time} ms`;
  };
  function tolerate(error) {
    if (scenario.staysDown && error.code === 'TWO_PRIMARIES') result.wasStopped = true;
    else if (!EXPECTED.includes(error.code)) fail(`unexpected ${error}`);
  }

  /** Striped ids may step back with a new worker id, but their times may not. */
  const { layout } = lease;
  const inTimeOrder = (id) =>
    layout.stripeBits
      ? encodeSnowflake(decodeSnowflake(id, { layout }), { layout: { ...layout, stripeBits: 0 } })
      : id;

  function record(process, source, ids) {
    const kind = source === 'snowflake' ? source : 'ticket';
    for (const id of ids) {
      if (seen[kind].has(id)) fail(`${kind} ${id} repeated`);
      const place = kind === 'snowflake' ? inTimeOrder(id) : id;
      if (place <= process.last[source]) fail(`${source} ${id} did not ascend`);
      seen[kind].add(id);
      process.last[source] = place;
      if (kind === 'ticket' && id > highestTicket) highestTicket = id;
      result.ids++;
      result.checksum ^= id;
    }
    if (!database.faulty) process.recovered.add(source);
  }

  function boot(clockOffset) {
    const machine = new Machine(world, database, clockOffset);
    const tickets = (strict) =>
      createTicketsOn(machine.runtime, {
        store: machine.store,
        name: 'c',
        strict,
        timeoutMs: lease.timeoutMs,
      });
    return {
      machine,
      block: tickets(false),
      strict: tickets(true),
      last: {},
      busy: new Set(),
      recovered: new Set(),
    };
  }

  const work = {
    async snowflake(process, count) {
      const { runtime, store } = process.machine;
      process.ids ??= await leaseSnowflakeOn(runtime, { store, ...lease });
      record(
        process,
        'snowflake',
        world.below(2) ? process.ids.nextBatch(count) : await process.ids.nextBatchAsync(count),
      );
    },
    block: async (process, count) => record(process, 'block', await process.block.nextBatch(count)),
    async strict(process, count) {
      const floor = highestTicket;
      const tickets = await process.strict.nextBatch(count);
      record(process, 'strict', tickets);
      if (tickets[0] <= floor && !scenario.isUnordered)
        fail(`strict ticket ${tickets[0]} is not above ${floor}`);
    },
  };

  function ask(process, source) {
    if (process.busy.has(source) || world.time < process.machine.pausedUntil) return;
    process.busy.add(source);
    work[source](process, 1 + world.below(6))
      .catch(tolerate)
      .finally(() => process.busy.delete(source));
  }

  const processes = Array.from({ length: PROCESSES }, () => boot(0));
  const jump = (limit = clockJumpMs) => world.below(2 * limit) - limit;
  const faults = [
    ({ machine }) => Object.assign(machine, { clockOffset: jump(), frozenAt: undefined }),
    ({ machine }) => Object.assign(machine, { frozenAt: machine.runtime.now() }),
    ({ machine }) => Object.assign(machine, { pausedUntil: world.time + world.below(3 * lease.leaseMs) }),
    () => Object.assign(database, { clockOffset: jump(storeClockJumpMs) }),
    function leaseAndLeave() {
      const { runtime, store } = new Machine(world, database, 0);
      leaseSnowflakeOn(runtime, { store, ...lease }).then((ids) => ids.close(), tolerate);
    },
    function crash({ machine }, index) {
      machine.alive = false;
      processes[index] = boot(-world.below(lease.maxClockSkewMs));
    },
    function shutDown(process, index) {
      process.machine.after(0, () => process.ids?.close());
      process.machine.after(2000, () => Object.assign(process.machine, { alive: false }));
      processes[index] = boot(jump() / 2);
    },
  ];

  function step() {
    const index = world.below(PROCESSES);
    const process = processes[index];
    if (database.faulty && world.below(6) === 0) faults[world.below(faults.length)](process, index);
    else
      ask(
        process,
        sources?.[world.below(sources.length)] ?? ['block', 'strict'][world.below(8)] ?? 'snowflake',
      );
    // There may be fewer worker ids than processes, so each makes way once it has shown that it works.
    if (process.recovered.has('snowflake')) {
      process.ids.close();
      process.busy.add('snowflake');
    }
    world.after(world.below(40), step);
  }

  step();
  for (let loss = 0; loss < losses; loss++) world.after(world.below(faultyMs), () => database.failOver());
  await world.runUntil(faultyMs, () => result.problem);
  if (scenario.staysDown) return { ...result, losses: 0 };
  Object.assign(database, { faulty: false, clockOffset: 0 });
  for (const { machine } of processes) Object.assign(machine, { clockOffset: 0, frozenAt: undefined });
  const recovered = () => processes.every((process) => process.recovered.size === Object.keys(work).length);
  await world.runUntil(faultyMs + RECOVERY_LIMIT_MS, () => result.problem || recovered());
  if (!recovered()) fail('ids did not flow again');
  if (losses === 0 && database.lossesSeen > 0) fail('a loss was seen where there was none');
  return { ...result, losses: database.losses };
}
