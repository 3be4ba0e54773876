// `keyflake range`: the lowest and highest key of a span of time.
import type { Command } from 'commander';
import { decodeTypeId } from '../src/base32/type-id.js';
import { decodeUlid } from '../src/base32/ulid.js';
import { checkChoice } from '../src/input/options.js';
import { keyRange, RANGE_KINDS } from '../src/key-range.js';
import { decodeObjectId } from '../src/object-id/decode.js';
import { decodeSnowflake, snowflakeRange } from '../src/snowflake/codec.js';
import { epochOption, type LayoutFlags, layoutOf, layoutOption } from './options.js';
import { print } from './output.js';

interface Flags extends LayoutFlags {
  kind: string;
  prefix?: string;
  json?: boolean;
}

const KINDS = ['snowflake', ...RANGE_KINDS] as const;

// A bound is no valid UUID, but has its time in the same place.
const uuidTime = (uuid: string) => new Date(Number.parseInt(uuid.replace('-', '').slice(0, 12), 16));
const TIME_OF = {
  uuidv7: uuidTime,
  typeid: (id: string) => uuidTime(decodeTypeId(id).uuid),
  ulid: (id: string) => decodeUlid(id).time,
  objectid: (id: string) => decodeObjectId(id).time,
};

export function addRange(program: Command): void {
  program
    .command('range')
    .description('print the lowest and highest key of a time span, for BETWEEN')
    .argument('<from>', 'a date or time, UTC unless it has a zone; "-" for no start')
    .argument('[to]', 'included, and a date counts to the end of its day; default: no end')
    .option('--kind <kind>', KINDS.join(', '), 'snowflake')
    .option('--prefix <prefix>', 'of a TypeID')
    .addOption(layoutOption())
    .addOption(epochOption())
    .option('--json', 'one JSON object')
    .addHelpText(
      'after',
      `
Examples:
  keyflake range 2026-03-01 2026-03-31
  keyflake range "2026-03-05 09:00+01:00" now --json
  keyflake range 2026-03-01 --kind uuidv7`,
    )
    .action(async (from: string, to: string | undefined, flags: Flags) => {
      const [first, last] = [from, to].map((time) => (time?.trim() === '-' ? undefined : time));
      const { min, max, timeOf, widened } = boundsOf(first, last, flags);
      if (widened)
        console.error(
          'Striped ids are ordered only by the stripe, so these bounds cover more time than you gave.',
        );
      const [start, end] = [min, max].map((id) => (min > max ? null : timeOf(`${id}`).toJSON()));
      const json = JSON.stringify({ min: `${min}`, max: `${max}`, from: start, to: end });
      const empty = 'no key can lie in this span';
      await print(flags.json ? json : `min  ${min}  ${start ?? empty}\nmax  ${max}  ${end ?? empty}`);
    });
}

function boundsOf(from: string | undefined, to: string | undefined, flags: Flags) {
  const kind = checkChoice('--kind', flags.kind, KINDS);
  if (kind !== 'snowflake')
    return {
      ...keyRange(kind, from, to, { prefix: flags.prefix }),
      widened: undefined,
      timeOf: TIME_OF[kind],
    };
  const layout = layoutOf(flags);
  return {
    ...snowflakeRange(from, to, { layout }),
    timeOf: (id: string) => decodeSnowflake(id, { layout }).time,
  };
}
