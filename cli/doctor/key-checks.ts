import { type Column, columnLabel, labelOf } from '../../adapters/catalog/catalog.js';
import { placeOf } from '../../adapters/catalog/column-facts.js';
import { readNumbering } from '../../adapters/catalog/numbering.js';
import { unpaddedText } from '../../adapters/catalog/rules.js';
import { quote } from '../../adapters/stores/dialects/index.js';
import { MAX_INT64 } from '../../src/input/integer-id.js';
import { larger, smaller } from '../../src/larger.js';
import { shellWord } from '../../src/shell-word.js';
import { parseUuid } from '../../src/uuid/text.js';
import { type Catalog, sqlName } from '../catalog/catalog.js';
import { type Finding, percent } from './finding.js';
import type { ReferenceCheck } from './reference-checks.js';
import { isSnowflake } from './store-checks.js';

/** Past this, a table's index has outgrown the cache of a small server. */
const LARGE_ROWS = 1_000_000;
const SAMPLE = 20;
/** Among a billion random UUIDs, this many span a day of UUIDv7's clock. */
const RECENT_SAMPLE = 300;
const CLOCK_SLACK_MS = 60_000;
const UUID = /^[0-9a-f]{8}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{12}$/i;
const ULID = /^[0-7][0-9a-hjkmnp-tv-z]{25}$/i;

const versionOf = (uuid: string) => uuid.replaceAll('-', '')[12];

const migrateCommand = ({ table }: Column, to: string) =>
  `keyflake migrate --db <url> --table ${shellWord(labelOf(table))} --to ${to}`;

/** The last entry of the column's index. */
export async function largestIn(catalog: Catalog, column: Column): Promise<bigint | undefined> {
  const sql = `SELECT MAX(${quote(catalog.reader.dialect, column.name)}) AS n FROM ${sqlName(catalog, column.table)}`;
  const { n } = (await catalog.reader.all<'n'>(sql))[0] ?? {};
  return n !== undefined && /^\d+$/.test(n) ? BigInt(n) : undefined;
}

/** `counter` is the value of the key's ticket counter, if it has one. */
export async function checkIntegerKey(
  catalog: Catalog,
  key: Column,
  checkReferences: ReferenceCheck,
  largest = 0n,
  counter?: bigint,
): Promise<Finding[]> {
  const { last = 0n, end = MAX_INT64 } =
    (key.isAuto && (await readNumbering(catalog.reader, placeOf(key)))) || {};
  const used = [largest, last, counter ?? 0n].reduce(larger);
  const limit = smaller(end, key.max ?? MAX_INT64);
  const subject = columnLabel(key);
  const findings = checkReferences(key, used);
  if (key.isAuto && isSnowflake(largest)) {
    // A sequence takes no notice of the keys that it is given.
    const isHarmless = catalog.reader.dialect === 'postgres';
    const problem = `It holds snowflakes and still numbers itself, so an insert with no key gets ${isHarmless ? 'a small one that sorts first' : 'one that a snowflake may repeat'}.`;
    return [
      ...findings,
      {
        severity: isHarmless ? 'warning' : 'serious',
        check: 'auto-increment-on-snowflakes',
        subject,
        problem,
        cure: migrateCommand(key, 'snowflake'),
      },
    ];
  }
  // A key that nothing numbers, such as a year or a code, is not running out.
  const share = key.isAuto || counter !== undefined ? percent(used, limit) : 0;
  if (share < 50) return findings;
  const problem = `It has used ${share}% of its range: ${used} of ${limit}.`;
  return [
    ...findings,
    {
      severity: share >= 80 ? 'serious' : 'warning',
      check: 'key-near-limit',
      subject,
      problem,
      cure:
        migrateCommand(key, 'ticket') +
        (key.table.rows >= LARGE_ROWS && catalog.reader.dialect === 'postgres' ? ' --online' : ''),
    },
  ];
}

/** Judges a key that is not an integer by a few of its values. */
export async function checkOtherKey(catalog: Catalog, key: Column): Promise<Finding[]> {
  const { dialect } = catalog.reader;
  const isBinary = /binary|blob|bytea/.test(key.type);
  const isText = /char|text/.test(key.type);
  if (!isBinary && !isText && key.type !== 'uuid') return [];
  const name = quote(dialect, key.name);
  const value = !isBinary ? name : dialect === 'postgres' ? `encode(${name}, 'hex')` : `HEX(${name})`;
  const read = async (order: string, where = '', limit = SAMPLE) =>
    (
      await catalog.reader.all<'v'>(
        `SELECT ${value} AS v FROM ${sqlName(catalog, key.table)} ${where} ORDER BY ${name} ${order} LIMIT ${limit}`,
      )
    ).map(({ v }) => v ?? '');
  /** New UUIDv7s lie among the old keys, just below the place of this moment. */
  async function hasMovedOn(): Promise<boolean> {
    const hex = (Date.now() + CLOCK_SLACK_MS).toString(16).padStart(12, '0').padEnd(32, '0');
    const text = sample[0]?.includes('-') ? parseUuid(hex) : hex;
    const bytes = dialect === 'postgres' ? `decode('${hex}', 'hex')` : `X'${hex}'`;
    return (await read('DESC', `WHERE ${name} < ${isBinary ? bytes : `'${text}'`}`, RECENT_SAMPLE)).some(
      (each) => versionOf(each) === '7',
    );
  }
  const sample = [...(await read('ASC')), ...(await read('DESC'))];
  const all = (pattern: RegExp) => sample.length > 0 && sample.every((each) => pattern.test(each));
  const subject = columnLabel(key);
  const isLarge = key.table.rows >= LARGE_ROWS;
  const findings: Finding[] = [];
  if (isLarge && all(UUID) && sample.every((each) => versionOf(each) === '4') && !(await hasMovedOn())) {
    const problem = `About ${key.table.rows.toLocaleString('en-US')} rows are keyed by random UUIDs, so each insert needs another page of the index.`;
    findings.push({
      severity: 'warning',
      check: 'random-keys',
      subject,
      problem,
      cure: 'Give new rows "uuidv7" keys; the column and the old keys stay.',
    });
  }
  if (isText && all(UUID)) {
    const cure = `Store them as ${{ postgres: 'uuid', mysql: 'binary(16)', sqlite: 'a blob' }[dialect]}.`;
    findings.push({
      severity: isLarge ? 'warning' : 'note',
      check: 'uuid-as-text',
      subject,
      problem: 'UUIDs as text take over twice the room, in every index that holds them.',
      cure,
    });
  }
  const isOtherCase = (each: string) => (all(UUID) ? /[A-F]/ : /[a-z]/).test(each);
  if (isText && (all(UUID) || all(ULID)) && sample.some(isOtherCase)) {
    const [kind, own] = all(UUID) ? ['UUIDs', 'lower'] : ['ULIDs', 'upper'];
    findings.push({
      severity: sample.every(isOtherCase) ? 'note' : 'warning',
      check: 'other-letter-case',
      subject,
      problem: `It holds ${kind} that are not in ${own} case, as keyflake's are by default. Mixed, they do not sort by time, and each is found only by its stored spelling.`,
      cure: all(UUID)
        ? 'Put them, and their foreign keys, in lower case.'
        : 'Keep one letter case; for lower, choose { kind: "ulid", letterCase: "lower" }.',
    });
  }
  const looksLikeSnowflakes = isText && all(/^\d{1,19}$/) && sample.some((each) => each.length > 16);
  const unpadded = looksLikeSnowflakes && unpaddedText(placeOf(key), true, sample);
  if (unpadded) findings.push({ severity: 'serious', subject, ...unpadded });
  return findings;
}
