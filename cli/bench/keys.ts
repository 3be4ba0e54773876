// The kinds of key that the benchmark compares.
import { randomBytes } from 'node:crypto';
import {
  createSnowflake,
  createTickets,
  leaseSnowflake,
  objectId,
  uuidToBytes,
  uuidV1,
  uuidV4,
  uuidV7,
} from '../../src/index.js';
import type { KeyStore } from '../../src/store/key-store.js';
import { memoryStore } from '../../src/store/memory.js';

export type KeyValue = bigint | string | Buffer;

interface Start {
  rows: number;
  stripeBits?: number;
  /** One of several processes. */
  writer?: { store: KeyStore; index: number; of: number };
}

type NextKeys = (count: number) => KeyValue[] | Promise<KeyValue[]>;

export interface BenchKey {
  column: 'auto' | 'integer' | 'uuid' | 'bytes' | 'text';
  width: number;
  /** Only an ordered or a random key is ever recommended. */
  role: 'ordered' | 'random' | 'for comparison';
  /** Writes all over its tree, and so loads the disk enough to slow a neighbour. */
  scatters?: boolean;
  /** In the column that TypeORM and Prisma make, rather than the best that the database has. */
  asOrm?: boolean;
  /** PostgreSQL makes the key, by this function in place of auto-increment. */
  sqlFunction?: 'keyflake_snowflake' | 'common_recipe';
  /** Starts a table; the result makes its keys, a batch at a time. */
  start(start: Start): NextKeys | Promise<NextKeys>;
}

const WORKERS = 8;
const DAY_MS = 86_400_000;

function numbered(
  column: BenchKey['column'],
  width: number,
  start: (start: Start) => (row: number) => KeyValue,
): BenchKey {
  return {
    column,
    width,
    role: 'ordered',
    start(given) {
      const make = start(given);
      let row = 0;
      return (length) => Array.from({ length }, () => make(row++));
    },
  };
}

const binaryUuid = (make: () => string) => numbered('uuid', 16, () => () => uuidToBytes(make()));
const text = (width: number, make: () => string) => numbered('text', width, () => () => make());
const scattering = (key: BenchKey): BenchKey => ({ ...key, scatters: true });
const random = (key: BenchKey): BenchKey => ({ ...scattering(key), role: 'random' });
const forComparison = (key: BenchKey): BenchKey => ({ ...key, role: 'for comparison' });
const asOrm = (key: BenchKey): BenchKey => ({ ...key, asOrm: true });

function integers(start: BenchKey['start']): BenchKey {
  return { column: 'integer', width: 8, role: 'ordered', start };
}

function snowflakes(isStriped: boolean): BenchKey {
  return integers(async ({ writer, stripeBits }) => {
    const layout = !isStriped ? 'default' : stripeBits ? { stripeBits } : 'striped';
    if (!writer) return (count) => createSnowflake({ workerId: 0, layout }).nextBatch(count);
    const ids = await leaseSnowflake({ store: writer.store, layout });
    return (count) => ids.nextBatchAsync(count);
  });
}

// Sent only to MongoDB; elsewhere these are the keys that the database will make, for reading rows back.
const AUTO_INCREMENT = forComparison(
  numbered(
    'auto',
    8,
    ({ writer }) =>
      (row) =>
        BigInt(row * (writer?.of ?? 1) + (writer?.index ?? 0) + 1),
  ),
);

export const KEYS = {
  'auto-increment': AUTO_INCREMENT,
  snowflake: snowflakes(false),
  'snowflake-orm': asOrm(snowflakes(false)),
  'snowflake-striped': snowflakes(true),
  // The worst case: eight workers take turns within each millisecond. --rate shows what real ones do.
  'snowflake-8-workers': forComparison(
    numbered('integer', 8, ({ writer }) => {
      const first = WORKERS * (writer?.index ?? 0);
      const workers = Array.from({ length: WORKERS }, (_, at) => createSnowflake({ workerId: first + at }));
      return (row) => workers[row % WORKERS]?.next() as bigint;
    }),
  ),
  'snowflake-sql': { ...AUTO_INCREMENT, sqlFunction: 'keyflake_snowflake' } as BenchKey,
  'snowflake-sql-recipe': { ...AUTO_INCREMENT, sqlFunction: 'common_recipe' } as BenchKey,
  ticket: integers(({ writer }) => {
    const tickets = createTickets({ store: writer?.store ?? memoryStore(), name: 'bench' });
    return (count) => tickets.nextBatch(count);
  }),
  objectid: numbered('bytes', 12, () => () => Buffer.from(objectId(), 'hex')),
  'objectid-text': text(24, objectId),
  uuidv7: binaryUuid(uuidV7),
  'uuidv7-text': text(36, uuidV7),
  'uuidv7-orm': asOrm(text(36, uuidV7)),
  uuidv1: forComparison(binaryUuid(uuidV1)),
  'uuidv1-text': forComparison(text(36, uuidV1)),
  // Version 1 ascends for only 7 minutes at a time, which a short run would hide.
  'uuidv1-over-a-day': forComparison(
    scattering(
      numbered('uuid', 16, ({ rows }) => {
        const start = Date.now() - DAY_MS;
        return (row) => uuidToBytes(uuidV1({ time: start + (row * DAY_MS) / rows }));
      }),
    ),
  ),
  uuidv4: random(binaryUuid(uuidV4)),
  'uuidv4-text': random(text(36, uuidV4)),
  random64: random(numbered('integer', 8, () => () => randomBytes(8).readBigUInt64BE() >> 1n)),
} satisfies Record<string, BenchKey>;

export type KeyName = keyof typeof KEYS;
export const KEY_NAMES = Object.keys(KEYS) as KeyName[];
export const BASELINE: KeyName = 'auto-increment';

/** Keys that a database makes itself, and the columns of an ORM that differ from those of the plain keys. */
const OWN_KEYS: Record<string, KeyName[]> = {
  sqlite: ['snowflake-orm', 'uuidv7-orm'],
  mysql: ['uuidv7-orm'],
  postgres: ['snowflake-sql', 'snowflake-sql-recipe'],
};

export function defaultKeys(database: string, { rate }: { rate?: number }): KeyName[] {
  if (rate) return ['snowflake', 'snowflake-striped', 'uuidv7', 'uuidv4'];
  // From one writer, stripes change nothing.
  return KEY_NAMES.filter((key) =>
    KEYS[key].asOrm || KEYS[key].sqlFunction
      ? OWN_KEYS[database]?.includes(key)
      : key !== 'snowflake-striped',
  );
}
