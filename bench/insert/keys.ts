import { randomBytes } from 'node:crypto';
import {
  createSnowflake,
  createTickets,
  objectId,
  uuidToBytes,
  uuidV1,
  uuidV4,
  uuidV7,
} from '../../src/index.js';
import { memoryStore } from '../../src/store/memory.js';

export type KeyValue = bigint | string | Buffer;

export interface BenchKey {
  column: 'auto' | 'integer' | 'uuid' | 'bytes' | 'text';
  width: number;
  /** Starts a table of `rows` rows; the result makes its keys, a batch at a time. */
  start(rows: number): (count: number) => KeyValue[] | Promise<KeyValue[]>;
}

const WORKERS = 8;
const DAY_MS = 86_400_000;

function numbered(
  column: BenchKey['column'],
  width: number,
  start: (rows: number) => (row: number) => KeyValue,
): BenchKey {
  return {
    column,
    width,
    start(rows) {
      const make = start(rows);
      let row = 0;
      return (length) => Array.from({ length }, () => make(row++));
    },
  };
}

const binaryUuid = (make: () => string) => numbered('uuid', 16, () => () => uuidToBytes(make()));
const text = (width: number, make: () => string) => numbered('text', width, () => () => make());

function snowflakes(count: number): BenchKey {
  return numbered('integer', 8, () => {
    const workers = Array.from({ length: count }, (_, workerId) => createSnowflake({ workerId }));
    return (row) => workers[row % count]?.next() as bigint;
  });
}

export const KEYS = {
  // Never sent to the database; these are the keys that it will make, for reading rows back.
  'auto-increment': numbered('auto', 8, () => (row) => BigInt(row + 1)),
  snowflake: snowflakes(1),
  'snowflake-8-workers': snowflakes(WORKERS),
  ticket: {
    column: 'integer',
    width: 8,
    start() {
      const tickets = createTickets({ store: memoryStore(), name: 'bench' });
      return (count) => tickets.nextBatch(count);
    },
  },
  objectid: numbered('bytes', 12, () => () => Buffer.from(objectId(), 'hex')),
  'objectid-text': text(24, objectId),
  uuidv7: binaryUuid(uuidV7),
  'uuidv7-text': text(36, uuidV7),
  uuidv1: binaryUuid(uuidV1),
  'uuidv1-text': text(36, uuidV1),
  // Version 1 ascends for only 7 minutes at a time, which a short run would hide.
  'uuidv1-over-a-day': numbered('uuid', 16, (rows) => {
    const start = Date.now() - DAY_MS;
    return (row) => uuidToBytes(uuidV1({ time: start + (row * DAY_MS) / rows }));
  }),
  uuidv4: binaryUuid(uuidV4),
  'uuidv4-text': text(36, uuidV4),
  random64: numbered('integer', 8, () => () => randomBytes(8).readBigUInt64BE() >> 1n),
} satisfies Record<string, BenchKey>;

export type KeyName = keyof typeof KEYS;
export const KEY_NAMES = Object.keys(KEYS) as KeyName[];
export const BASELINE: KeyName = 'auto-increment';
