// Times two contenders in turn, and gives the ratio of their rates.
import { Bench } from 'tinybench';
import { median } from '../cli/bench/median.js';

export interface Contender {
  /** Untimed, before each run. */
  prepare?(): unknown;
  run(): unknown;
}

export interface Line {
  what: string;
  ours: string;
  against: string;
  theirs: string;
  ratio: number;
  /** The least ratio that counts as met. Without one the line is for information. */
  target?: number;
}

/** Keeps results reachable, so that making them cannot be optimised away. */
export const sink: unknown[] = Array(1024).fill(0);

/** Reading a character makes V8 flatten a string that was built from pieces. */
export function useString(text: string, index: number): void {
  sink[(index + text.charCodeAt(text.length - 1)) & 1023] = text;
}

export const perSecond = (rate: number) =>
  `${rate.toLocaleString('en-US', { maximumSignificantDigits: 3 })}/s`;

async function millisecondsOf({ prepare, run }: Contender, staysWarm = false): Promise<number> {
  const bench = new Bench({ iterations: 1, time: 0, warmup: false, throws: true });
  const beforeEach = async () => {
    await prepare?.();
    if (!staysWarm) globalThis.gc?.();
  };
  const [task] = await bench.add('run', async () => void (await run()), { beforeEach, async: true }).run();
  if (task?.result.state !== 'completed') throw new Error('A benchmark task did not complete.');
  return task.result.latency.mean;
}

/**
 * Runs the two in turn, swapping who goes first, and takes the median of the rounds' ratios. `staysWarm` leaves out
 * the full collection before each run, after which V8 has to compile a short run's code again.
 */
export async function compare(
  line: Pick<Line, 'what' | 'against' | 'target'>,
  sizes: { ours: number; theirs?: number; rounds?: number; staysWarm?: boolean },
  ours: Contender,
  theirs: Contender,
): Promise<Line> {
  const sides = [
    { contender: ours, count: sizes.ours, rates: [] as number[] },
    { contender: theirs, count: sizes.theirs ?? sizes.ours, rates: [] as number[] },
  ] as const;
  // The first two rounds warm up.
  for (let round = -2; round < (sizes.rounds ?? 9); round++) {
    for (const { contender, count, rates } of round % 2 ? sides : sides.toReversed()) {
      const ms = await millisecondsOf(contender, sizes.staysWarm);
      if (round >= 0) rates.push((count / ms) * 1000);
    }
  }
  const [{ rates: ourRates }, { rates: theirRates }] = sides;
  const ratio = median(ourRates.map((rate, round) => rate / (theirRates[round] as number)));
  return { ...line, ours: perSecond(median(ourRates)), theirs: perSecond(median(theirRates)), ratio };
}
