// What doctor says of a key that is not an integer. It judges by a few values from each end of the index.
import { type Column, columnLabel } from '../../adapters/catalog/catalog.js';
import { addressOf } from '../../adapters/catalog/column-facts.js';
import { unpaddedText } from '../../adapters/catalog/rules.js';
import { quote } from '../../adapters/stores/dialects/index.js';
import { parseUuid } from '../../src/uuid/text.js';
import { type Catalog, sqlName } from '../catalog/catalog.js';
import type { Finding } from './finding.js';
import { LARGE_ROWS } from './key-checks.js';

const SAMPLE = 20;
/** Among a billion random UUIDs, this many span a day of UUIDv7's clock. */
const RECENT_SAMPLE = 300;
const CLOCK_SLACK_MS = 60_000;
const UUID = /^[0-9a-f]{8}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{12}$/i;
const ULID = /^[0-7][0-9a-hjkmnp-tv-z]{25}$/i;
const UUID_TYPES = { postgres: 'uuid', mysql: 'binary(16)', sqlite: 'a blob' };

const versionOf = (uuid: string) => uuid.replaceAll('-', '')[12];
const isBinary = ({ type }: Column) => /binary|blob|bytea/.test(type);
const allMatch = (sample: string[], pattern: RegExp) =>
  sample.length > 0 && sample.every((each) => pattern.test(each));

export async function checkOtherKey(catalog: Catalog, key: Column): Promise<Finding[]> {
  const isText = /char|text/.test(key.type);
  if (!isBinary(key) && !isText && key.type !== 'uuid') return [];
  const sample = [...(await readKeys(catalog, key, 'ASC')), ...(await readKeys(catalog, key, 'DESC'))];
  const findings = await checkRandomness(catalog, key, sample);
  if (!isText) return findings;
  return [
    ...findings,
    ...checkUuidText(catalog, key, sample),
    ...checkLetterCase(key, sample),
    ...checkPadding(key, sample),
  ];
}

/** Binary keys come as hexadecimal text. */
async function readKeys(
  catalog: Catalog,
  key: Column,
  order: string,
  where = '',
  limit = SAMPLE,
): Promise<string[]> {
  const { dialect } = catalog.reader;
  const name = quote(dialect, key.name);
  const hex = dialect === 'postgres' ? `encode(${name}, 'hex')` : `HEX(${name})`;
  const rows = await catalog.reader.all<'v'>(
    `SELECT ${isBinary(key) ? hex : name} AS v FROM ${sqlName(catalog, key.table)} ${where} ORDER BY ${name} ${order} LIMIT ${limit}`,
  );
  return rows.map(({ v }) => v ?? '');
}

async function checkRandomness(catalog: Catalog, key: Column, sample: string[]): Promise<Finding[]> {
  const isRandom = allMatch(sample, UUID) && sample.every((each) => versionOf(each) === '4');
  if (key.table.rows < LARGE_ROWS || !isRandom || (await hasRecentUuidv7(catalog, key, sample))) return [];
  return [
    {
      severity: 'warning',
      check: 'random-keys',
      subject: columnLabel(key),
      problem: `About ${key.table.rows.toLocaleString('en-US')} rows are keyed by random UUIDs, so each insert needs another page of the index.`,
      cure: 'Give new rows "uuidv7" keys; the column and the old keys stay.',
    },
  ];
}

/** New UUIDv7s lie among the old keys, just below the place of this moment. */
async function hasRecentUuidv7(catalog: Catalog, key: Column, sample: string[]): Promise<boolean> {
  const { dialect } = catalog.reader;
  const hex = (Date.now() + CLOCK_SLACK_MS).toString(16).padStart(12, '0').padEnd(32, '0');
  const text = `'${sample[0]?.includes('-') ? parseUuid(hex) : hex}'`;
  const bytes = dialect === 'postgres' ? `decode('${hex}', 'hex')` : `X'${hex}'`;
  const beforeNow = `WHERE ${quote(dialect, key.name)} < ${isBinary(key) ? bytes : text}`;
  const recent = await readKeys(catalog, key, 'DESC', beforeNow, RECENT_SAMPLE);
  return recent.some((each) => versionOf(each) === '7');
}

function checkUuidText({ reader }: Catalog, key: Column, sample: string[]): Finding[] {
  if (!allMatch(sample, UUID)) return [];
  return [
    {
      severity: key.table.rows >= LARGE_ROWS ? 'warning' : 'note',
      check: 'uuid-as-text',
      subject: columnLabel(key),
      problem: 'UUIDs as text take over twice the room, in every index that holds them.',
      cure: `Store them as ${UUID_TYPES[reader.dialect]}.`,
    },
  ];
}

const LETTER_CASES = [
  {
    kind: 'UUIDs',
    pattern: UUID,
    own: 'lower',
    other: /[A-F]/,
    cure: 'Put them, and their foreign keys, in lower case.',
  },
  {
    kind: 'ULIDs',
    pattern: ULID,
    own: 'upper',
    other: /[a-z]/,
    cure: 'Keep one letter case; for lower, choose { kind: "ulid", letterCase: "lower" }.',
  },
];

function checkLetterCase(key: Column, sample: string[]): Finding[] {
  return LETTER_CASES.filter(
    ({ pattern, other }) => allMatch(sample, pattern) && sample.some((each) => other.test(each)),
  ).map(({ kind, own, other, cure }) => ({
    severity: allMatch(sample, other) ? 'note' : 'warning',
    check: 'other-letter-case',
    subject: columnLabel(key),
    problem: `It holds ${kind} that are not in ${own} case, as keyflake's are by default. Mixed, they do not sort by time, and each is found only by its stored spelling.`,
    cure,
  }));
}

function checkPadding(key: Column, sample: string[]): Finding[] {
  const looksLikeSnowflakes = allMatch(sample, /^\d{1,19}$/) && sample.some((each) => each.length > 16);
  const unpadded = looksLikeSnowflakes && unpaddedText(addressOf(key), true, sample);
  if (!unpadded) return [];
  return [{ severity: 'serious', subject: columnLabel(key), ...unpadded }];
}
