// `useTestKeys`: keys that are the same in every run.
import { createHash } from 'node:crypto';
import { invalidOption } from '../../src/input/options.js';
import { larger } from '../../src/larger.js';
import { pack } from '../../src/snowflake/codec.js';
import { finalTick, type SnowflakeLayout, tickAt } from '../../src/snowflake/layout.js';
import { formatUuid } from '../../src/uuid/format.js';
import { packGregorian } from '../../src/uuid/gregorian.js';
import { uuidToBytes } from '../../src/uuid/text.js';
import { packV7 } from '../../src/uuid/v7.js';
import type { KeyField } from '../kit/declare/field.js';
import type { Key } from '../kit/declare/key-types.js';
import { type TestKeyMaker, testKeyMakers } from '../kit/sources/test-hook.js';

/** What `useTestKeys` returns. */
export interface TestKeys {
  /** Starts every sequence again. */
  reset(): void;
  /** Goes back to the real generators. */
  restore(): void;
}

// Users' snapshots hold these keys, so how they are made is a format.
const START = Date.UTC(2026, 0, 1);

/**
 * Makes every key predictable, with no clock, timer or store: for one data source, client or
 * connection or, with no argument, for all.
 *
 * @example
 * const keys = useTestKeys(dataSource);
 * beforeEach(() => keys.reset());
 */
export function useTestKeys(client?: object): TestKeys {
  if (client !== undefined && (client === null || !['object', 'function'].includes(typeof client)))
    throw invalidOption('client', client, 'a data source, a client or a connection');
  const maker = new PredictableKeys(client);
  testKeyMakers.push(maker);
  return {
    reset() {
      maker.latest.clear();
      maker.rawKeys.clear();
    },
    restore: () =>
      void testKeyMakers.splice(0, testKeyMakers.length, ...testKeyMakers.filter((each) => each !== maker)),
  };
}

/** Each column counts by itself, so that a row added to one table changes no key of another. */
class PredictableKeys implements TestKeyMaker {
  readonly latest = new Map<string, bigint>();
  readonly rawKeys = new Map<string, string>();

  constructor(readonly client: object | undefined) {}

  nextTicket(counter: string, floor: bigint): bigint {
    return this.count(`ticket ${counter}`, floor);
  }

  nextKey(field: KeyField, layout: SnowflakeLayout | undefined): Key {
    const { spec, facts } = field;
    const column = `${facts.table}.${facts.column}`;
    const serial = Number(this.count(column, 0n));
    // Keys of two columns differ, so that a test cannot pass by mixing them up.
    const mark = createHash('sha256').update(column).digest().readUInt32BE(0);
    const ms = START + serial;
    switch (spec.kind) {
      case 'snowflake':
      case 'custom':
        return layout ? snowflake(layout, serial, mark) : BigInt(serial);
      case 'uuidv7':
        return packV7(ms, 0, 0, mark);
      case 'uuidv4':
        return formatUuid(4, mark, 0, 0, serial);
      case 'uuidv1':
      case 'uuidv6':
        return packGregorian(spec.kind === 'uuidv1' ? 1 : 6, {
          ms,
          interval: 0,
          clockSequence: 0,
          node: mark,
        });
      case 'ulid':
      case 'typeid':
        return field.parse(uuidToBytes(packV7(ms, 0, 0, mark)));
      case 'function':
        return `${(mark >>> 16).toString(36).padStart(4, '0')}${`${serial}`.padStart(6, '0')}`;
      default:
        return [START / 1000, mark, serial].map((word) => word.toString(16).padStart(8, '0')).join('');
    }
  }

  private count(name: string, floor: bigint): bigint {
    const next = larger(this.latest.get(name) ?? 0n, floor) + 1n;
    this.latest.set(name, next);
    return next;
  }
}

function snowflake(layout: SnowflakeLayout, serial: number, mark: number): bigint {
  const start = tickAt(layout, START);
  const tick = (start >= 0 && start < finalTick(layout) ? start : 0) + serial;
  const [workers, sequences] = [2 ** layout.workerBits, 2 ** layout.sequenceBits];
  return pack(layout, tick, mark % workers, Math.floor(mark / workers) % sequences);
}
