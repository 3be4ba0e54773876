// The sentences with which the benchmark's report opens.
import { MB, type Settings } from './engine.js';
import { KEYS, type KeyName } from './keys.js';
import { number, ratioText, times } from './numbers.js';
import type { Result } from './summary.js';

export interface Measured {
  engine: { name: string; version: string; cacheBytes: number; notes: string[] };
  machine: string;
  settings: Settings;
  results: Result[];
}

/** Sizes this close count as equal. */
const SAME_SIZE = 1.05;
const KEPT_UP = 0.9;
/** An interval that reaches further than this says little. */
const NOISY = 1.25;

const list = (items: string[]) => new Intl.ListFormat('en-GB').format(items);
const withRole = (results: Result[], role: string) => results.filter(({ key }) => KEYS[key].role === role);

/** The first of the smallest, since keys are listed with the plainest first. */
function smallest(results: Result[]): Result | undefined {
  const least = Math.min(...results.map(({ sizeRatio }) => sizeRatio));
  return results.find(({ sizeRatio }) => sizeRatio <= least * SAME_SIZE);
}

/** Which key to choose, what the others cost, and why. Every claim is drawn from the results. */
export function verdictOf(measured: Measured): string[] {
  const sentences = measured.settings.rate ? atRate(measured) : atFullSpeed(measured);
  return [...sentences, cacheWarning(measured)].filter((each) => each !== undefined);
}

function atFullSpeed(measured: Measured): (string | undefined)[] {
  const { engine, results } = measured;
  const candidates = [...withRole(results, 'ordered'), ...withRole(results, 'random')];
  const bar = Math.max(...candidates.map(({ interval, ratio }) => Math.min(1, interval?.low ?? ratio)));
  const best = smallest(candidates.filter(({ interval, ratio }) => (interval?.high ?? ratio) >= bar));
  const cost = (result: Result) =>
    `${ratioText(result)} the rate of auto-increment, in ${times(result.sizeRatio)} the space`;
  if (!best) return results.slice(1).map((result) => `${result.key} inserted at ${cost(result)}.`);

  const others = withRole(results, 'ordered').filter((each) => each !== best && !KEYS[each.key].asOrm);
  const rates = (group: Result[]) => list(group.map(({ key, ratio }) => `${key} (${times(ratio)})`));
  const [tied, apart] = [others.filter(({ tie }) => tie), others.filter(({ tie }) => !tie)];
  const asOrm = withRole(results, 'ordered').filter((each) => each !== best && KEYS[each.key].asOrm);
  return [
    `On ${engine.name} ${engine.version}, choose ${best.key}: it inserted at ${cost(best)}.`,
    tied.length > 0
      ? `Too close to auto-increment to tell apart: ${list(tied.map(({ key }) => key))}.`
      : undefined,
    apart.length > 0 ? `Ordered, but not level with auto-increment: ${rates(apart)}.` : undefined,
    asOrm.length > 0 ? `In the columns that TypeORM and Prisma make: ${rates(asOrm)}.` : undefined,
    randomCost(measured, best),
    noiseWarning(measured, best),
  ];
}

function randomCost({ results, engine }: Measured, best: Result): string | undefined {
  const [random] = withRole(results, 'random');
  const [baseline] = results as [Result];
  if (!random || random === best) return undefined;
  if (random.tie) return `A random key, ${random.key}, was level with auto-increment at this size.`;
  const atEnd = (random.growth.at(-1)?.rowsPerSecond ?? 0) / (baseline.growth.at(-1)?.rowsPerSecond ?? 1);
  const [cause] = Object.entries(random.counters)
    .map(([label, value]) => ({ label, multiple: (value ?? 0) / Math.max(1, baseline.counters[label] ?? 1) }))
    .sort((a, b) => b.multiple - a.multiple);
  const why = `Each row lands on another page${random.fitsCache ? '' : `, and the ${number(engine.cacheBytes / MB)} MB cache cannot hold them all`}`;
  const evidence =
    cause && cause.multiple >= 1.5
      ? `: ${number(cause.multiple, cause.multiple < 10 ? 1 : 0, '×')} the ${cause.label}`
      : '';
  return `A random key, ${random.key}, ran at ${times(random.ratio)}, and at ${times(atEnd)} by the end. ${why}${evidence}.`;
}

/** Every key is given the same rows in the same time, so what differs is space and waiting. */
function atRate({ engine, results, settings: { rate = 0, writers } }: Measured): (string | undefined)[] {
  const [baseline, ...others] = results as [Result, ...Result[]];
  const keptUp = ({ ratio }: Result) => ratio >= KEPT_UP;
  const best = smallest(withRole(others, 'ordered').filter(keptUp)) ?? smallest(others.filter(keptUp));
  const load = `On ${engine.name} ${engine.version}, at ${number(rate)} rows a second from ${writers} processes`;
  const named = (group: Result[], figure: (result: Result) => string) =>
    list(group.map((each) => `${each.key} ${figure(each)}`));
  const [rest, behind] = [others.filter((each) => each !== best), others.filter((each) => !keptUp(each))];
  return [
    best
      ? `${load}, choose ${best.key}: it took ${times(best.sizeRatio)} the space of auto-increment.`
      : `${load}:`,
    rest.length > 0
      ? `The others took: ${named(rest, ({ sizeRatio }) => times(sizeRatio))}. Keys are wider, or arrive out of order and split pages in the middle.`
      : undefined,
    behind.length > 0
      ? `These fell behind, in rows a second: ${named(behind, ({ rowsPerSecond }) => number(rowsPerSecond))}.`
      : undefined,
    baseline.rowsPerSecond < rate * 0.8
      ? `Even auto-increment reached only ${number(baseline.rowsPerSecond)} rows a second: lower --rate, or raise --batch.`
      : undefined,
  ];
}

function noiseWarning({ settings }: Measured, { ratio, interval }: Result): string | undefined {
  if (!interval || interval.high > ratio * NOISY)
    return 'The timings were too noisy to tell ordered keys apart, so a tie says little: raise --repeats.';
  return settings.repeats === 1
    ? "One round cannot show how the machine's speed drifts from table to table: raise --repeats to be sure."
    : undefined;
}

function cacheWarning({ results, settings }: Measured): string | undefined {
  if (settings.rate && withRole(results, 'random').length === 0) return undefined;
  const fitted: KeyName[] = results.filter((result) => result.fitsCache).map((result) => result.key);
  if (fitted.length === 0) return undefined;
  const which = fitted.length === results.length ? 'Every table' : `The table of ${list(fitted)}`;
  return `${which} fit in the cache, which hides most of what a random key costs: raise --rows.`;
}
