// Reads a time as people write it, and refuses one that could mean two.
import { KeyflakeError, show } from '../errors.js';
import { MAX_INPUT_LENGTH } from './pasted.js';

/** A Date, Unix milliseconds, or text. Text without a zone is UTC. */
export type TimeInput = Date | number | string;

const DAY_MS = 86_400_000;
const MONTHS = 'january february march april may june july august september october november december'.split(
  ' ',
);
const TIME_OF_DAY =
  /(?:t|,? (?:at )?)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(am|pm)? ?(?:z|utc|gmt)? ?(?:([+-])(\d\d):?(\d\d)?)?(?: \(.*\))?$/;
const DATES = [
  /^(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)$/,
  /^(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)$/,
  /^(?<day>\d\d?)(?:st|nd|rd|th|\.)?[ -](?<month>[a-z]{3,})\.?,?[ -](?<year>\d{4})$/,
  /^(?<month>[a-z]{3,})\.? (?<day>\d\d?)(?:st|nd|rd|th)?,? (?<year>\d{4})$/,
];

/** Unix milliseconds. A date without a time of day stands for the given edge of that day. */
export function parseTime(input: TimeInput, edge: 'start' | 'end' = 'start'): number {
  const readable = typeof input === 'string' && input.length <= MAX_INPUT_LENGTH;
  const ms = readable ? readText(input, edge) : isDate(input) ? input.getTime() : input;
  if (typeof ms === 'number' && !Number.isNaN(new Date(ms).getTime())) return Math.floor(ms);
  throw new KeyflakeError(
    'INVALID_TIME',
    `Cannot read ${show(input)} as a time. Write it as 2026-03-05 or 2026-03-05T14:30:00Z.`,
  );
}

/** Both ends in Unix milliseconds. One that is left out is infinite, and a bare date counts whole. */
export function parseSpan(from: TimeInput | undefined, to: TimeInput | undefined): [number, number] {
  // With neither, the caller has most likely lost both.
  const start =
    from === undefined && to !== undefined ? Number.NEGATIVE_INFINITY : parseTime(from as TimeInput);
  const end = to === undefined ? Number.POSITIVE_INFINITY : parseTime(to, 'end');
  if (start <= end) return [start, end];
  throw new KeyflakeError(
    'INVALID_TIME',
    `The span starts at ${new Date(start).toJSON()}, after its end at ${new Date(end).toJSON()}. Give the earlier time first.`,
  );
}

// Date.parse is no use here: it guesses at 01/02/2026, rolls 30 February over and assumes the local zone.
function readText(input: string, edge: 'start' | 'end'): number {
  const text = input
    .trim()
    .toLowerCase()
    .replace(/^["']|["']$/g, '')
    .replace(/\s+/g, ' ');
  if (text === 'now') return Date.now();
  if (/^\d{10}$/.test(text)) return Number(text) * 1000;
  if (/^\d{13}$/.test(text)) return Number(text);
  const time = TIME_OF_DAY.exec(text);
  const date = text.slice(0, time?.index).replace(/^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? /, '');
  const midnight = readDate(yearFirst(date, input));
  if (time) return midnight + readTimeOfDay(time);
  return edge === 'end' ? midnight + DAY_MS - 1 : midnight;
}

function yearFirst(date: string, input: string): string {
  const [, first, second, year] = /^(\d\d?)[-/.](\d\d?)[-/.](\d{4})$/.exec(date)?.map(Number) ?? [];
  if (first === undefined || second === undefined) return date;
  if (first > 12 || first === second) return `${year}-${second}-${first}`;
  if (second > 12) return `${year}-${first}-${second}`;
  throw new KeyflakeError(
    'INVALID_TIME',
    `${show(input)} is ambiguous: the day could come first or second. Write the year first, as ${year}-MM-DD.`,
  );
}

function readDate(text: string): number {
  const { year, month = '', day } = DATES.map((form) => form.exec(text)?.groups).find(Boolean) ?? {};
  const monthIndex = /^\d/.test(month)
    ? Number(month) - 1
    : MONTHS.findIndex((name) => name.startsWith(month));
  const date = new Date(0);
  date.setUTCFullYear(Number(year), monthIndex, Number(day));
  return date.getUTCMonth() === monthIndex ? date.getTime() : Number.NaN;
}

function readTimeOfDay(match: RegExpExecArray): number {
  const [, hourText, minute, second = 0, fraction = '', half, sign, zoneHours = 0, zoneMinutes = 0] = match;
  const hour = Number(hourText);
  if (hour > (half ? 12 : 23) || Number(minute) > 59 || Number(second) > 59) return Number.NaN;
  if (Number(zoneHours) > 14 || Number(zoneMinutes) > 59) return Number.NaN;
  const hours = half ? (hour % 12) + (half === 'pm' ? 12 : 0) : hour;
  const zone = (sign === '-' ? -1 : 1) * (Number(zoneHours) * 60 + Number(zoneMinutes));
  const minutes = hours * 60 + Number(minute) - zone;
  return (minutes * 60 + Number(second)) * 1000 + Number(fraction.padEnd(3, '0').slice(0, 3));
}

/** Also a Date of another realm, or one made before dates were faked. */
function isDate(value: unknown): value is Date {
  return Object.prototype.toString.call(value) === '[object Date]';
}
