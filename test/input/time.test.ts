import { expect, test } from 'vitest';
import { parseTime } from '../../src/input/time.js';
import { typed } from '../support/helpers.js';

test.each([
  '2026-03-25',
  ' 2026/3/25 ',
  '2026.03.25',
  '20260325',
  '25.03.2026',
  '3/25/2026',
  '25 March 2026',
  'MAR 25th, 2026',
  '25-Mar-2026',
  '"2026-03-25"',
  '1774396800',
  '1774396800000',
])('reads the date %j', (text) => expect(parseTime(text)).toBe(Date.UTC(2026, 2, 25)));

test.each([
  '2026-03-25T14:30:00.000Z',
  '2026-03-25 14:30',
  '2026-03-25t15:30+01:00',
  '2026-03-25 09:30:00.000123-05',
  'Wed, 25 Mar 2026 14:30:00 GMT',
  'Wed Mar 25 2026 15:30:00 GMT+0100 (Central European Standard Time)',
  'March 25, 2026, 2:30 PM',
])('reads the time %j', (text) => expect(parseTime(text, 'end')).toBe(Date.UTC(2026, 2, 25, 14, 30)));

test('does not guess at day and month', () => {
  expect(() => parseTime('01/02/2026')).toThrow(typed('INVALID_TIME', /ambiguous.*year first/));
});

test.each([
  '2026-02-30',
  '2026-13-01',
  '2026-03-25 24:10',
  '2026-03-25 10:00 EST',
  '25 Marsh 2026',
  '2026',
  '',
  new Date(Number.NaN),
  null,
  '1'.repeat(1e6),
])('refuses bad time %#', (input) => expect(() => parseTime(input)).toThrow(typed('INVALID_TIME')));
