// What doctor says of a store, on any database.
import { groupBy } from '../../src/groups.js';
import { type Finding, percent } from './finding.js';

export interface HeldLease {
  namespace: string;
  layout: string;
}

/** `measure` reads the database's clock. */
export async function checkClock(measure: () => Promise<number>): Promise<Finding[]> {
  const asked = Date.now();
  const theirs = await measure();
  const skewMs = Math.max(asked - theirs, theirs - Date.now());
  if (skewMs < 5000) return [];
  const problem = `Its clock is ${Math.round(skewMs / 1000)} s from this machine's. Past 60 s, leases are refused.`;
  return [
    {
      severity: skewMs > 60_000 ? 'serious' : 'warning',
      check: 'clock-skew',
      subject: 'The database',
      problem,
      cure: 'Run NTP on both.',
    },
  ];
}

export function checkWorkerIds(held: HeldLease[]): Finding[] {
  return [...groupBy(held, ({ namespace }) => namespace)].flatMap(([namespace, leases]): Finding[] => {
    const all = 2 ** Number(/\bw(\d+)/.exec(leases[0]?.layout ?? '')?.[1]);
    const share = percent(leases.length, all);
    if (!(share > 50)) return [];
    const cure = 'Close generators on shutdown, shorten leaseMs, or move to a layout with more workerBits.';
    const problem = `${leases.length} of its ${all} worker ids are leased.`;
    return [
      {
        severity: share >= 90 ? 'serious' : 'warning',
        check: 'worker-ids',
        subject: `Namespace "${namespace}"`,
        problem,
        cure,
      },
    ];
  });
}

export function checkCounter(
  name: string,
  counter: bigint | undefined,
  largest: bigint | undefined,
): Finding[] {
  // A column that has moved on to snowflakes leaves its counter behind.
  if (
    counter === undefined ||
    largest === undefined ||
    counter >= largest ||
    (isSnowflake(largest) && !isSnowflake(counter))
  )
    return [];
  const problem = `The counter is at ${counter}, and its table holds ${largest}. A running process may repeat a key.`;
  const cure = `Stop any writer that numbers rows by itself, then run: keyflake recover --db <url> --jump ${largest - counter}`;
  return [{ severity: 'serious', check: 'counter-behind', subject: name, problem, cure }];
}

/** No table counts this far one by one. */
export const isSnowflake = (key: bigint) => key > 2n ** 53n;
