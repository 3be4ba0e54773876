// What a column must be like to take snowflakes or tickets. The adapters refuse a breach, and `doctor` reports it.
import { larger } from '../../src/larger.js';
import { shellWord } from '../../src/shell-word.js';
import { largestSnowflake, snowflakeRange } from '../../src/snowflake/codec.js';
import { LAYOUT_PRESETS, resolveLayout, type SnowflakeLayout } from '../../src/snowflake/layout.js';
import type { ColumnAddress, ColumnFacts } from './column-facts.js';

export interface Breach {
  /** The name of `doctor`'s check, which is stable across releases. */
  check: string;
  problem: string;
  cure: string;
}

export interface SnowflakeUse {
  layout: SnowflakeLayout;
  isPadded: boolean;
  /** False if the key says that its order does not matter. */
  isOrdered: boolean;
}

export const PADDED_DIGITS = 19;
const DAY_MS = 86_400_000;
const IF_UNORDERED = 'or, if nothing sorts or pages by this key, give it ordered: false';

const migrateCommand = ({ schema, table }: ColumnAddress) =>
  `keyflake migrate --db <url> --table ${shellWord(schema ? `${schema}.${table}` : table)} --to snowflake`;

export function ticketBreach(
  { column, scope = [] }: ColumnAddress,
  facts: Pick<ColumnFacts, 'lacksUniqueIndex'>,
): Breach | undefined {
  if (!facts.lacksUniqueIndex) return undefined;
  return {
    check: 'no-unique-index',
    problem:
      'It takes tickets and has no unique index, so a number that another writer has stored could be stored again.',
    cure: `Add a unique index on (${[...scope, column].join(', ')}) or, to take that risk, give the key unique: false.`,
  };
}

/** `last` are the column's last keys in its own order: one if they are integers, and a few if they are text. */
export function snowflakeBreach(
  address: ColumnAddress,
  facts: ColumnFacts,
  use: SnowflakeUse,
  last: string[],
): Breach | undefined {
  const narrow = narrowColumn(address, facts, use);
  if (narrow || !use.isOrdered) return narrow;
  const largest = last.map(BigInt).reduce(larger, 0n);
  return (
    (facts.isText ? unpaddedText(address, use.isPadded, last) : undefined) ?? keysAhead(use.layout, largest)
  );
}

function narrowColumn(
  address: ColumnAddress,
  { max, type }: ColumnFacts,
  { layout }: SnowflakeUse,
): Breach | undefined {
  if (max === undefined || max >= largestSnowflake(layout)) return undefined;
  return {
    check: 'narrow-column',
    problem: `It is of type ${type}, which holds keys up to ${max}, and its snowflakes go up to ${largestSnowflake(layout)}.`,
    cure: `Make it a bigint. For an integer column, run: ${migrateCommand(address)}`,
  };
}

export function unpaddedText(address: ColumnAddress, isPadded: boolean, last: string[]): Breach | undefined {
  const check = 'unpadded-snowflakes';
  const short = last.find((key) => key.length < PADDED_DIGITS);
  if (short !== undefined) {
    return {
      check,
      problem: `It holds ids of under ${PADDED_DIGITS} digits as text, which sort wrongly among longer ones.`,
      cure: `Pad them and their foreign keys, ${IF_UNORDERED}. In SQL, run: ${migrateCommand(address)}`,
    };
  }
  if (isPadded) return undefined;
  return {
    check,
    problem: 'It is text, in which snowflakes sort wrongly once they gain a digit.',
    cure: `Make it a bigint; or on Kysely give the key as: "padded"; ${IF_UNORDERED}.`,
  };
}

/** The largest snowflake that a layout makes by this time tomorrow. */
function ceilingOf(layout: SnowflakeLayout): bigint {
  const tomorrow = new Date(Date.now() + DAY_MS);
  return snowflakeRange(undefined, tomorrow, { layout: { ...layout, epoch: new Date(layout.epoch) } }).max;
}

export function keysAhead(layout: SnowflakeLayout, largest: bigint): Breach | undefined {
  if (largest <= ceilingOf(layout)) return undefined;
  return {
    check: 'keys-ahead',
    problem:
      'Its largest key is over a day ahead of the next snowflake, so new rows would sort before old ones.',
    cure: `Set lease.layout to the layout of the stored keys ${IF_UNORDERED}. ${layoutsFitting(largest)}`,
  };
}

/** A sentence that names the presets whose next ids are above a key. The closest, and so the likeliest, comes first. */
export function layoutsFitting(largest: bigint): string {
  const fitting = LAYOUT_PRESETS.map((name) => ({ name, ceiling: ceilingOf(resolveLayout(name)) }))
    .filter(({ ceiling }) => largest <= ceiling)
    .sort((a, b) => Number(a.ceiling - b.ceiling));
  return fitting.length > 0 ? `These fit: ${fitting.map(({ name }) => name).join(', ')}.` : 'No preset fits.';
}
