import Database from 'better-sqlite3';
import {
  bigIntReplacer,
  checkKeyOptions,
  comparisonsIn,
  KeyCodec,
  keySpec,
  readIntegersExactly,
  storedSpelling,
  wrapMethod,
} from 'keyflake/kit';
import { memoryStore } from 'keyflake/stores';
import { expect, test } from 'vitest';
import { recordWarnings, typed } from '../support/helpers.js';

const [BIG, UUID, ULID] = [
  '312590077454712837',
  '017f22e2-79b0-7cc3-98c4-dc0c0c07398f',
  '01ARZ3NDEKTSV4RRFFQ69G5FAV',
];
const codec = (choice, as = 'string', more = {}) =>
  new KeyCodec(keySpec(choice, 'The key'), { as, ...more }, 'Order.id');

test('an old negative key is never rounded or padded, and other text is no key', () => {
  expect(codec('ticket', 'number').read('-9007199254740991')).toBe(-9007199254740991);
  expect(() => codec('ticket', 'number').read('-9007199254740993')).toThrow(typed('PRECISION_LOST'));
  expect([codec('ticket', 'padded').read('-1'), codec('ticket').read(-1n), codec('ticket').read(-1)]).toEqual(
    ['-1', '-1', '-1'],
  );
  for (const bad of ['5-1', '-1x', 2n ** 63n, `${2n ** 63n}`, -(2 ** 60), [-1]])
    expect(() => codec('ticket').read(bad)).toThrow(typed('INVALID_ID'));
  for (const bad of ['-1', '5']) expect(() => codec('uuidv7').parseStored(bad)).toThrow(typed('INVALID_ID'));
});

test('an integer is read in one spelling, and text as it is stored', () => {
  const integer = codec('ticket');
  expect([BIG, BIG, '007', '007', 7].map((each) => integer.read(each))).toEqual([BIG, BIG, '7', '7', '7']);
  expect([
    codec('ticket', 'bigint').read('7'),
    codec('ticket', 'string', { wrap: (text) => [text] }).read('7'),
  ]).toEqual([7n, ['7']]);
  expect(codec('uuidv7').read(UUID.toUpperCase())).toBe(UUID.toUpperCase());
});

test('a column must be as wide as the text of its keys', () => {
  expect([codec('ulid').width.text, codec({ kind: 'typeid', prefix: 'ord' }).width.text]).toEqual([26, 30]);
});

test('a parameter is a bigint on MySQL and text elsewhere, or padded', () => {
  const [integer, padded] = [codec('ticket'), codec('ticket', 'padded')];
  expect([
    integer.toParameter('7', 'mysql'),
    integer.toParameter('7', 'sqlite'),
    integer.toParameter(7n, 'postgres'),
  ]).toEqual([7n, '7', '7']);
  expect(padded.toParameter('7', 'mysql')).toBe('7'.padStart(19, '0'));
});

test.each([
  ['snowflake', 258n, '0000000000000102', {}],
  ['uuidv7', UUID, UUID.replaceAll('-', ''), {}],
  ['uuidv1', UUID, '7cc379b0017f22e298c4dc0c0c07398f', { swapTime: true }],
  ['objectid', 'ab'.repeat(12), 'ab'.repeat(12), {}],
  ['ulid', ULID, '01563e3ab5d3d6764c61efb99302bd5b', {}],
  [{ kind: 'ulid', letterCase: 'lower' }, ULID.toLowerCase(), '01563e3ab5d3d6764c61efb99302bd5b', {}],
  [() => 'x', 'ab', '6162', {}],
])('a key of %s goes to bytes and back', (choice, key, hex, more) => {
  const bytes = codec(choice, 'bytes', more);
  expect([bytes.format(key).toString('hex'), bytes.parse(Buffer.from(hex, 'hex')), bytes.parse(key)]).toEqual(
    [hex, key, key],
  );
  expect(() => bytes.parse({})).toThrow(typed('INVALID_ID'));
});

test('mistakes in a choice or in the options are named', () => {
  const warnings = recordWarnings();
  const secret = crypto.getRandomValues(new Uint8Array(32));
  const mistakes = [
    [() => codec('snowflake').parse(Buffer.of(1)), /64-bit id/],
    [() => codec('uuidv7', 'bigint'), /"string" for a uuidv7/],
    [() => keySpec(Promise.resolve(), 'id'), /Promise.*await it first/],
    [() => keySpec({ generator: 5 }, 'id'), /is 5.*a generator/],
    [() => keySpec({ kind: 'ticket', scope: ['a', 5] }, 'id'), /scope of id/],
    [() => keySpec({ kind: 'ticket', countr: 'c' }, 'id'), /nearest is counter/],
    [() => keySpec({ kind: 'snowflake', layout: 'discord' }, 'id'), /nearest is lease.layout/],
    [() => keySpec({ kind: 'typeid', prefx: 'a' }, 'id'), /nearest is prefix/],
    [() => keySpec({ kind: 'ulid', lettercase: 'lower' }, 'id'), /nearest is letterCase/],
    [() => checkKeyOptions({ lease: { store: memoryStore() } }, 'x'), /beside lease/],
    [() => checkKeyOptions({ lease: 60_000 }, 'x'), /lease is 60000/],
    [() => checkKeyOptions({ workerId: 1 }, 'x'), /nearest is lease.workerIds/],
    [() => checkKeyOptions({ publicIds: { secret, prefix: 'a' } }, 'x'), /nearest is prefixes/],
    [() => checkKeyOptions({ publicIds: { secret, prefixes: { a: '!' } } }, 'x'), /prefix/],
    [() => checkKeyOptions({ publicIds: secret }, 'x'), /must be an object/],
    [() => wrapMethod(new Map(), 'absent', () => {}), /Map.absent\(\)/],
  ];
  for (const [mistake, message] of mistakes)
    expect(mistake, String(message)).toThrow(
      expect.objectContaining({ name: 'KeyflakeError', message: expect.stringMatching(message) }),
    );
  expect([keySpec({ kind: 'ulid', as: 'string', publicName: 'a' }, 'id').scope, warnings]).toEqual([[], []]);
});

test('better-sqlite3 reads exactly by every method, unless its user has chosen otherwise', () => {
  const [db, other] = [new Database().exec('CREATE TABLE t (id INTEGER PRIMARY KEY)'), new Database()];
  readIntegersExactly(db);
  const select = (on = db) =>
    on.prepare(
      `SELECT ${BIG} AS big, 9007199254740991 AS most, -9007199254740991 AS least, -${BIG} AS low, NULL AS none, x'01' AS bytes`,
    );
  const row = {
    big: BIG,
    most: 2 ** 53 - 1,
    least: 1 - 2 ** 53,
    low: `-${BIG}`,
    none: null,
    bytes: Buffer.of(1),
  };
  expect([select().get(), ...select().all(), ...select().iterate()]).toEqual([row, row, row]);
  expect(db.prepare(`INSERT INTO t VALUES (${BIG})`).run()).toEqual({ changes: 1, lastInsertRowid: BIG });
  expect([select().safeIntegers(true).get().big, select(other).get().big]).toEqual([
    BigInt(BIG),
    Number(BIG),
  ]);
  expect([true, false].map((on) => select(db.defaultSafeIntegers(on)).get().big)).toEqual([BigInt(BIG), BIG]);
  readIntegersExactly(other.defaultSafeIntegers());
  expect(select(other).get().big).toBe(BigInt(BIG));
});

test("mysql2's settings give large integers as text, also through the user's own typeCast", () => {
  const [settings, own] = [{ typeCast: true }, { typeCast: (_, next) => [next()] }];
  readIntegersExactly({ pool: { config: { connectionConfig: settings } } });
  readIntegersExactly(own);
  const cast = ({ typeCast }, type, value) => typeCast({ type }, () => value);
  expect([
    cast(settings, 'LONGLONG', 1e18),
    cast(settings, 'LONGLONG', 5),
    cast(settings, 'LONGLONG', null),
    cast(settings, 'DOUBLE', 1e18),
  ]).toEqual([`${1e18}`, 5, null, 1e18]);
  expect([cast(own, 'LONGLONG', 1e18), settings.supportBigNumbers]).toEqual([[`${1e18}`], true]);
});

test('a stored spelling is looked up only for plain text that is not our own', () => {
  const db = new Database().exec(`CREATE TABLE t (id TEXT); INSERT INTO t VALUES ('${UUID.toUpperCase()}')`);
  const sqlFor = (value, choice = 'uuidv7') =>
    storedSpelling(codec(choice), { table: 't', column: 'id' }, value, 'sqlite');
  const found = (value) =>
    db
      .prepare(`SELECT ${sqlFor(value)}`)
      .pluck()
      .get();
  expect([found(` ${UUID.toUpperCase()} `), found(UUID.replace('f', 'F'))]).toEqual([
    UUID.toUpperCase(),
    UUID,
  ]);
  expect([
    sqlFor(UUID),
    sqlFor(`'${UUID}'`),
    sqlFor(`urn:uuid:${UUID}`),
    sqlFor(null),
    sqlFor('007', 'ticket'),
    sqlFor(' a', () => 'a'),
  ]).toEqual(Array(6).fill(undefined));
});

test('the comparisons of a condition are found, and no others', () => {
  const pairs = (outline) =>
    [...comparisonsIn(outline)]
      .map(({ left, right, isAlone }) => `${left}${isAlone ? '=' : '~'}${right}`)
      .join(' ');
  expect(pairs('#0 >= #1 and #2 OR #3 NOT\n  BETWEEN #4 AND #15')).toBe('0=1 3=4 3=15');
  expect(pairs('(#0, #1) > (#2,#3, #9) or #4 in (#5, #6) or length(#7) = #8')).toBe('0~2 1~3 4=5 4=6');
  expect(JSON.stringify({ a: 5n, b: 1 }, bigIntReplacer)).toBe('{"a":"5","b":1}');
});
