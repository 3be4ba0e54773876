// Keeps the generators of one process that have one worker id from using the same tick.

/**
 * The ticks in which one process has made ids under one layout and worker id, as ascending runs of
 * `[first, last]`. Generators on different stores may hold the same worker id; each tick goes to one.
 * Runs, rather than one mark, so that a clock that was wrong for a while does not date later ids.
 */
export type UsedTicks = [first: number, last: number][];

/** Ticks this close to a run join it. */
const MAX_GAP = 60_000;
const MAX_RUNS = 1000;

export function firstUnusedTick(runs: UsedTicks, wanted: number): number {
  let tick = wanted;
  for (let at = Math.max(0, runBefore(runs, tick)); at < runs.length; at++) {
    const [first, last] = runs[at] as UsedTicks[number];
    if (first > tick) break;
    tick = Math.max(tick, last + 1);
  }
  return tick;
}

export function markTickUsed(runs: UsedTicks, tick: number): void {
  const at = runBefore(runs, tick);
  const run = runs[at];
  if (run && tick - run[1] <= MAX_GAP) run[1] = tick;
  else runs.splice(at + 1, 0, [tick, tick]);
  if (runs.length <= MAX_RUNS) return;
  // The two oldest become one, which forgets no tick.
  const [first] = runs.shift() as UsedTicks[number];
  (runs[0] as UsedTicks[number])[0] = first;
}

function runBefore(runs: UsedTicks, tick: number): number {
  return runs.findLastIndex(([first]) => first <= tick);
}
