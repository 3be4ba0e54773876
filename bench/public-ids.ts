// Encoding and decoding public ids, against Sqids.
import { randomBytes } from 'node:crypto';
import { createPublicIds, createSnowflake } from 'keyflake';
import Sqids from 'sqids';
import { compare, type Line, sink, useString } from './compare.js';

/** Each side runs for about as long, so that neither is timed while the compiler is still at work on it. */
const size = { ours: 200_000, theirs: 20_000 };

export async function* publicIdLines(): AsyncGenerator<Line> {
  const ours = createPublicIds({ entity: 'order', kind: 'snowflake', secret: randomBytes(32) });
  const sqids = new Sqids();
  const keys = createSnowflake({ workerId: 2 }).nextBatch(size.ours);
  // Sqids takes only safe integers, so it gets each key in two halves, split beforehand.
  const halves = keys
    .slice(0, size.theirs)
    .map((key) => [Number(key >> 32n), Number(BigInt.asUintN(32, key))]);
  const each = <T>(inputs: T[], use: (input: T, index: number) => void) => ({
    run: () => inputs.forEach(use),
  });
  const keep = (value: unknown, index: number) => {
    sink[index & 1023] = value;
  };
  const line = (what: string, target?: number) => ({ what: `public id, ${what}`, against: 'Sqids', target });

  yield compare(
    line('encode', 10),
    size,
    each(keys, (key, at) => useString(ours.encode(key), at)),
    each(halves, (key, at) => useString(sqids.encode(key), at)),
  );
  yield compare(
    line('there and back', 10),
    size,
    each(keys, (key, at) => keep(ours.decode(ours.encode(key)), at)),
    each(halves, (key, at) => keep(sqids.decode(sqids.encode(key)), at)),
  );
  yield compare(
    line('decode', 10),
    size,
    each(keys.map(ours.encode), (text, at) => keep(ours.decode(text), at)),
    each(
      halves.map((key) => sqids.encode(key)),
      (text, at) => keep(sqids.decode(text), at),
    ),
  );

  const inLists = <T>(items: T[]) =>
    Array.from({ length: items.length / 100 }, (_, at) => items.slice(at * 100, (at + 1) * 100));
  yield compare(
    line('encode in lists of 100', 10),
    size,
    each(inLists(keys), (list) => ours.encodeAll(list).forEach(useString)),
    each(halves, (key, at) => useString(sqids.encode(key), at)),
  );
  yield compare(
    line('decode in lists of 100', 10),
    size,
    each(inLists(ours.encodeAll(keys)), (list) => ours.tryDecodeAll(list).forEach(keep)),
    each(
      halves.map((key) => sqids.encode(key)),
      (text, at) => keep(sqids.decode(text), at),
    ),
  );
}
