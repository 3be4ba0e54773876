import * as root from 'keyflake';
import * as flickr from 'keyflake/flickr';
import * as mongodb from 'keyflake/mongodb';
import * as mongoose from 'keyflake/mongoose';
import * as prisma from 'keyflake/prisma';
import * as stores from 'keyflake/stores';
import * as typeorm from 'keyflake/typeorm';
import { Schema } from 'mongoose';
import { expect, test } from 'vitest';
import { typed } from '../support/helpers.js';

const { createSnowflake, createTickets, decodeSnowflake, leaseSnowflake, uuidV7 } = root;
const store = stores.memoryStore();

test.each([
  ['min', () => leaseSnowflake({ store, workerIds: { minimum: 1 } })],
  ['leaseMs', () => leaseSnowflake({ store, leasems: 500 })],
  ['time', () => uuidV7({ timestamp: 5 })],
  ['publicName', () => typeorm.SnowflakeId({ public: true })],
  ['strict', () => createTickets(Object.assign(Object.create(null), { store, name: 'c', stirct: true }))],
  ['workerIds', () => leaseSnowflake({ store, workerId: 3 })],
  ['namespace', () => leaseSnowflake({ store, namepsace: 'a' })],
  ['layout.epoch', () => createSnowflake({ workerId: 1, epoch: 0 })],
  ['startAbove', () => createTickets({ store, name: 'c', startAt: 5 })],
  ['startAbove', () => typeorm.TicketId({ start_above: 5 })],
  [
    'strict',
    () => prisma.keyflake({ models: {}, lease: {} }) && mongodb.pkFactory({ kind: 'ticket', stict: true }),
  ],
  ['lease.layout', () => typeorm.withKeys({}, { layout: 'discord' })],
  ['lease.layout', () => prisma.keyflake({ models: {}, layout: 'discord' })],
  ['lease.namespace', () => new Schema({}).plugin(mongoose.keyflake, { id: 'snowflake', namespace: 'a' })],
  ['max', () => typeorm.withKeys({}, { lease: { workerIds: { maximum: 5 } } })],
  ['swapTime', () => root.uuidToBytes(uuidV7(), { swap: true })],
])('a mistake for %s is refused, and the nearest name is given', async (meant, call) => {
  await expect((async () => call())()).rejects.toEqual(typed('INVALID_OPTION', `The nearest is ${meant};`));
});

test('a UUID with a misspelt version, a layout in place of the options, and a misplaced store are refused', () => {
  expect(() => typeorm.UuidId({ verison: 4 })).toThrow(
    typed('INVALID_OPTION', /"verison". The nearest is version;/),
  );
  expect(() => decodeSnowflake(1n, 'discord')).toThrow(typed('INVALID_OPTION', /\{ layout/));
  expect(() => typeorm.withKeys({}, { lease: { store } })).toThrow(typed('INVALID_OPTION', /beside lease/));
});

test('a generator stands for its layout, and the index of a map is no option', () => {
  const ids = createSnowflake({ workerId: 5, layout: 'discord' });
  expect(decodeSnowflake(ids.next(), ids).time.getFullYear()).toBe(new Date().getFullYear());
  expect([4096n].map(decodeSnowflake)[0].workerId).toBe(1);
});

const BAD = [undefined, null, 0, Number.NaN, '', 'x', true, 5n, [], [null], {}, () => {}, Symbol('s')];
const GOOD_FIRST = [
  1n,
  uuidV7(),
  root.objectId(),
  'snowflake',
  'postgres',
  '2026-01-01',
  { store, name: 'c', workerId: 1 },
];
const FUNCTIONS = Object.entries({ root, stores, flickr, typeorm, prisma, mongodb, mongoose }).flatMap(
  ([path, names]) =>
    Object.entries(names).flatMap(([name, value]) =>
      name === 'KeyflakeError' ? [] : [[`${path} ${name}`, value]],
    ),
);

test.each(FUNCTIONS)('%s throws only typed errors at bad arguments', async (_, call) => {
  const untyped = new Set();
  for (const first of [...BAD, ...GOOD_FIRST]) {
    for (const rest of BAD) {
      try {
        await (await call(first, rest, rest))?.close?.();
      } catch (error) {
        if (!(error instanceof root.KeyflakeError)) untyped.add(error.stack.split('\n').slice(0, 2).join());
      }
    }
  }
  expect([...untyped]).toEqual([]);
});
