// The generators, against the usual library for each kind of key.
import { randomUUID } from 'node:crypto';
import { Snowflake } from '@sapphire/snowflake';
import { ObjectId } from 'bson';
import {
  createSnowflake,
  type LeasedSnowflake,
  leaseSnowflake,
  objectId,
  type SnowflakeGenerator,
  typeId,
  ulid,
  uuidV7,
} from 'keyflake';
import { memoryStore } from 'keyflake/stores';
import { typeidUnboxed } from 'typeid-js';
import { monotonicFactory } from 'ulid';
import { v7 } from 'uuid';
import { uuidv7 } from 'uuidv7';
import { compare, type Line, perSecond, sink, useString } from './compare.js';

const BURST = 1_000_000;
const SUSTAINED_MS = 10_000;
const LAYOUT_LIMIT = 4_096_000;

// Every contender is called through the same two loops, so none is inlined at another's expense.
const bigints = (make: () => bigint) => () => {
  for (let index = 0; index < BURST; index++) sink[index & 1023] = make();
};
const strings = (make: () => string) => () => {
  for (let index = 0; index < BURST; index++) useString(make(), index);
};

function sustained(what: string, ids: SnowflakeGenerator): Line {
  const start = performance.now();
  let made = 0;
  while (performance.now() - start < SUSTAINED_MS) {
    for (let index = 0; index < 1024; index++) sink[index] = ids.next();
    made += 1024;
  }
  const rate = (made / (performance.now() - start)) * 1000;
  return {
    what,
    ours: perSecond(rate),
    against: "the layout's limit",
    theirs: perSecond(LAYOUT_LIMIT),
    ratio: rate / LAYOUT_LIMIT,
    target: 0.98,
  };
}

export async function* generatorLines(): AsyncGenerator<Line> {
  const sapphire = new Snowflake(new Date('2020-01-01'));
  let ids: LeasedSnowflake = await leaseSnowflake({ store: memoryStore() });
  // A burst borrows time, so each begins on a new lease.
  const prepare = async () => {
    await ids.close();
    ids = await leaseSnowflake({ store: memoryStore() });
  };
  const against = '@sapphire/snowflake';
  const size = { ours: BURST };
  yield compare(
    { what: 'leased snowflake, burst of 1M, bigint', against, target: 1.3 },
    size,
    { prepare, run: bigints(() => ids.next()) },
    { run: bigints(() => sapphire.generate()) },
  );
  yield compare(
    { what: 'leased snowflake, burst of 1M, string', against, target: 1.3 },
    size,
    { prepare, run: strings(() => ids.nextString()) },
    { run: strings(() => `${sapphire.generate()}`) },
  );

  await prepare();
  // This spends the second that it may borrow, which would otherwise flatter the rate by a tenth.
  for (let burst = 0; burst < 10; burst++) bigints(() => ids.next())();
  yield sustained('leased snowflake, sustained 10 s', ids);
  await ids.close();
  yield sustained('fixed snowflake, sustained 10 s', createSnowflake({ workerId: 1 }));

  const pairs: [string, () => string, string, () => string, number?][] = [
    ['uuidV7()', uuidV7, 'uuidv7', uuidv7, 4],
    ['uuidV7()', uuidV7, 'uuid', v7],
    ['uuidV7()', uuidV7, 'crypto.randomUUID()', randomUUID, 1],
    ['objectId()', objectId, 'bson', () => new ObjectId().toHexString(), 1.2],
    ['typeId()', () => typeId('user'), 'typeid-js', () => typeidUnboxed('user'), 3],
    ['ulid()', ulid, 'ulid, monotonic', monotonicFactory(), 3],
  ];
  for (const [what, ours, peer, theirs, target] of pairs) {
    yield compare(
      { what, against: peer, target },
      { ...size, rounds: 5 },
      { run: strings(ours) },
      { run: strings(theirs) },
    );
  }
}
