import {
  createSnowflake,
  decodeTypeId,
  decodeUlid,
  decodeUuid,
  keyRange,
  objectId,
  snowflakeRange,
  typeId,
  ulid,
  uuidV7,
} from 'keyflake';
import { keyColumn, keysOf } from 'keyflake/typeorm';
import { TypeID } from 'typeid-js';
import { EntitySchema } from 'typeorm';
import { decodeTime, isValid } from 'ulid';
import { expect, test, vi } from 'vitest';
import { expectAscending, keyflake, setClock, times, typed } from '../support/helpers.js';
import { openDataSource } from '../typeorm/support.js';

test('TypeIDs are what typeid-js reads, and hold valid UUIDv7s that ascend with the others', () => {
  const uuids = times(20_000, (index) => {
    if (index % 2) return uuidV7();
    const id = typeId(index % 4 ? 'sales_order' : '');
    return index < 400 ? TypeID.fromString(id).toUUID() : decodeTypeId(id).uuid;
  });
  expectAscending(uuids);
  expect(new Set(uuids.map((uuid) => decodeUuid(uuid).version))).toEqual(new Set([7]));
  const theirs = new TypeID('user');
  expect(decodeTypeId(`${theirs}`)).toMatchObject({ prefix: 'user', uuid: theirs.toUUID() });
  expect(decodeTypeId(typeId('a', { time: '2024-05-01' })).time).toEqual(new Date('2024-05-01'));
});

test.each(['User', '_a', 'a_', 'a1', 'a'.repeat(64), undefined])('the prefix %s is refused', (prefix) => {
  expect(() => typeId(prefix)).toThrow(typed('INVALID_OPTION', /prefix/));
});

test('ULIDs are what the ulid package reads, and ascend through a carry and a clock that goes back', () => {
  const now = Date.now() + 1000;
  setClock(now);
  const ids = [ulid()];
  globalThis[Symbol.for('keyflake.ulid')].d = 0xffffe;
  ids.push(...times(5, () => ulid()));
  vi.setSystemTime(now - 5000);
  ids.push(ulid());
  expectAscending(ids);
  expect(
    ids.map((id) => [isValid(id), decodeTime(id), decodeUlid(` ${id.toLowerCase()} `).time.getTime()]),
  ).toEqual(times(7, () => [true, now, now]));
  expect(() => decodeUlid('8'.repeat(26))).toThrow(typed('INVALID_ID'));
});

test.each([
  ['uuidv7', uuidV7],
  ['ulid', ulid],
  ['objectid', objectId],
  ['typeid', (options) => typeId('user', options)],
])('a range of %s holds exactly the keys of its span', (kind, make) => {
  const moments = ['2026-02-28T23:59:59.999Z', '2026-03-01', '2026-03-31T23:59:59.999Z', '2026-04-01'];
  const inside = (from, to) => {
    const { min, max } = keyRange(kind, from, to, { prefix: 'user' });
    return moments
      .map((time) => make({ time }))
      .map((id) => Number(id >= min && id <= max))
      .join('');
  };
  expect([
    inside('2026-03-01', '2026-03-31'),
    inside(undefined, '2026-03-31'),
    inside('2026-03-01'),
    inside('1960-01-01', '1961-01-01'),
  ]).toEqual(['0110', '1110', '0111', '0000']);
});

test('a range of snowflakes may be open, and is empty before the epoch', () => {
  expect(snowflakeRange('2020-01-01')).toEqual({ min: 0n, max: 2n ** 63n - 1n });
  expect(snowflakeRange(undefined, Date.now() + 1000).max).toBeGreaterThan(
    createSnowflake({ workerId: 1 }).next(),
  );
  const { min, max } = snowflakeRange('2010-01-01', '2011-01-01');
  expect(min).toBeGreaterThan(max);
});

test('the command makes and reads both', async () => {
  const made = await Promise.all([
    keyflake(['new', 'TypeID', '--prefix', 'User_']),
    keyflake(['new', 'ulid']),
  ]);
  const { stdout } = await keyflake(['inspect', '--json'], {
    input: made.map((each) => each.stdout.toUpperCase()).join(''),
  });
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { id: made[0].stdout.trim(), kind: 'typeid', prefix: 'user' },
    { id: made[1].stdout.trim(), kind: 'ulid' },
  ]);
});

test("in an adapter, a TypeID has a public id and refuses another prefix, and a function's bad result is named", async () => {
  const columns = {
    id: keyColumn({ kind: 'typeid', prefix: 'user' }),
    code: keyColumn(() => 5, { primary: false }),
  };
  const publicIds = { secret: crypto.getRandomValues(new Uint8Array(32)), prefixes: { User: '' } };
  const dataSource = await openDataSource(
    'sqlite::memory:',
    [new EntitySchema({ name: 'User', columns })],
    {},
    { publicIds },
  );
  const keys = keysOf(dataSource);
  const { id } = await dataSource.manager.save('User', { code: 'a' });
  expect(keys.fromPublic('User', keys.toPublic('User', id))).toBe(id);
  expect(() => keys.toPublic('User', { code: 'a' })).toThrow(typed('UNSUPPORTED', /publicName: false/));
  await expect(dataSource.manager.findBy('User', { id: typeId('order') })).rejects.toEqual(
    typed('INVALID_ID', /prefix "user"/),
  );
  await expect(dataSource.manager.save('User', {})).rejects.toEqual(
    typed('INVALID_OPTION', /generator of User\.code/),
  );
});
