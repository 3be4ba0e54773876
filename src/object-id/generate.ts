// Makes ObjectIds.
import { digit } from '../hex.js';
import { checkOptions } from '../input/known-options.js';
import { checkChoice, checkInteger } from '../input/options.js';
import { parseTime, type TimeInput } from '../input/time.js';
import { checkTimeField } from '../input/time-field.js';
import { platform } from '../platform/node.js';
import { lazyProcessWide } from '../process-wide.js';
import { randomWord, withRandom } from '../random.js';

export const OBJECT_ID_LAYOUTS = ['current', 'legacy'] as const;

/** The options of `objectId`. */
export interface ObjectIdOptions {
  /** "legacy" is time, machine, process and counter. Default "current": time, random and counter. */
  layout?: (typeof OBJECT_ID_LAYOUTS)[number];
  /** Legacy layout, 24 bits. Default: a hash of the host name. */
  machineId?: number;
  /** Legacy layout, 16 bits. Default: the process id. */
  processId?: number;
  /** Makes an id for another time than now. */
  time?: TimeInput;
}

const COUNTER_MASK = 0xffffff;
const LAST_MS = 2 ** 32 * 1000 - 1;

/** The five bytes between time and counter are `upper` (three) and `lower` (two). */
export const objectIdState = lazyProcessWide('object-id', () =>
  withRandom({ second: -1, madeInSecond: 0 }, () => ({
    upper: randomWord() >>> 8,
    lower: randomWord() >>> 16,
    counter: randomWord() >>> 8,
  })),
);

let hostHash: number | undefined;

/** 24 hex digits, as MongoDB's ObjectID specification has them. */
export function objectId(options?: ObjectIdOptions): string {
  const live = objectIdState();
  live.counter = (live.counter + 1) & COUNTER_MASK;
  if (!options) return format(liveSecond(), live.upper, live.lower, live.counter);
  checkOptions(options, 'objectId()', ['layout', 'machineId', 'processId', 'time']);

  const second = options.time === undefined ? liveSecond() : secondAt(parseTime(options.time));
  if (checkChoice('layout', options.layout ?? 'current', OBJECT_ID_LAYOUTS) === 'legacy') {
    hostHash ??= Number.parseInt(platform.toHex(platform.sha256(platform.hostName())).slice(0, 6), 16);
    const machineId = checkInteger('machineId', options.machineId ?? hostHash, 0, 0xffffff);
    const processId = checkInteger(
      'processId',
      options.processId ?? platform.processId() & 0xffff,
      0,
      0xffff,
    );
    return format(second, machineId, processId, live.counter);
  }
  // Ids for one given second are not counted, so each gets its own random part.
  if (options.time !== undefined) return format(second, randomWord(), randomWord() >>> 16, live.counter);
  return format(second, live.upper, live.lower, live.counter);
}

/** Never goes back, and moves on before the counter comes full circle within a second. */
function liveSecond(): number {
  const live = objectIdState();
  const now = Date.now();
  if (now >= (live.second + 1) * 1000 || now < 0 || live.madeInSecond === COUNTER_MASK) {
    live.second = Math.max(secondAt(now), live.second + 1);
    live.madeInSecond = 0;
  }
  live.madeInSecond++;
  return live.second;
}

function secondAt(ms: number): number {
  return Math.floor(checkTimeField('An ObjectId', ms, 0, LAST_MS) / 1000);
}

function format(s: number, u: number, l: number, c: number): string {
  // biome-ignore format: one line for each field
  return String.fromCharCode(
    digit(s, 28), digit(s, 24), digit(s, 20), digit(s, 16), digit(s, 12), digit(s, 8), digit(s, 4), digit(s, 0),
    digit(u, 20), digit(u, 16), digit(u, 12), digit(u, 8), digit(u, 4), digit(u, 0),
    digit(l, 12), digit(l, 8), digit(l, 4), digit(l, 0),
    digit(c, 20), digit(c, 16), digit(c, 12), digit(c, 8), digit(c, 4), digit(c, 0),
  );
}
