// `keyflake inspect`: the kind, time and fields of an id.
import type { Command } from 'commander';
import { decodeTypeId, parseTypeId } from '../src/base32/type-id.js';
import { decodeUlid, parseUlid } from '../src/base32/ulid.js';
import { parseIntegerId } from '../src/input/integer-id.js';
import { invalidId, unwrapPasted } from '../src/input/pasted.js';
import { decodeObjectId, parseObjectId } from '../src/object-id/decode.js';
import { decodeSnowflake } from '../src/snowflake/codec.js';
import type { SnowflakeLayout } from '../src/snowflake/layout.js';
import { decodeUuid } from '../src/uuid/decode.js';
import { parseUuid } from '../src/uuid/text.js';
import { givenValues } from './input-lines.js';
import { epochOption, type LayoutFlags, layoutOf, layoutOption } from './options.js';
import { fail, print } from './output.js';

interface Flags extends LayoutFlags {
  json?: boolean;
  legacy?: boolean;
}

const EXPECTED =
  'a snowflake (up to 20 digits), an ObjectId (24 hex digits), a UUID (32 hex digits), a ULID or a TypeID';

export function addInspect(program: Command): void {
  program
    .command('inspect')
    .description('show the kind, time and fields of ids')
    .argument('[id...]', 'default: standard input, one a line')
    .addOption(layoutOption())
    .addOption(epochOption())
    .option('--legacy', 'read ObjectIds as time, machine, process and counter')
    .option('--json', 'one JSON object a line')
    .addHelpText(
      'after',
      `
Examples:
  keyflake inspect 175928847299117063 --layout discord
  keyflake inspect '{017F22E2-79B0-7CC3-98C4-DC0C0C07398F}'
  keyflake new objectid --count 3 | keyflake inspect --json`,
    )
    .action(inspect);
}

async function inspect(ids: string[], flags: Flags): Promise<void> {
  const layout = layoutOf(flags);
  for await (const { text, where } of givenValues(ids)) {
    try {
      const fields = describe(text, layout, flags);
      await print(flags.json ? JSON.stringify(fields) : asLine(fields));
    } catch (error) {
      fail(error, where);
    }
  }
}

function describe(input: string, layout: SnowflakeLayout, flags: Flags): object {
  const text = unwrapPasted(input, EXPECTED);
  const digits = text.replace(/^(?:0x|\\x)|[- ]/gi, '');
  if (/^[0-9a-f]{32}$/i.test(digits)) {
    const { version, ...fields } = decodeUuid(text);
    return { id: parseUuid(text), kind: version === undefined ? 'uuid' : `uuidv${version}`, ...fields };
  }
  if (/^[0-9a-f]{24}$/i.test(digits)) {
    return {
      id: parseObjectId(text),
      kind: 'objectid',
      ...decodeObjectId(text, { layout: flags.legacy ? 'legacy' : 'current' }),
    };
  }
  if (/^[a-z][a-z_]*_[0-9a-z]{26}$/i.test(text))
    return { id: parseTypeId(text), kind: 'typeid', ...decodeTypeId(parseTypeId(text)) };
  if (/^[0-7][0-9a-z]{25}$/i.test(text)) return { id: parseUlid(text), kind: 'ulid', ...decodeUlid(text) };
  if (!/^[\d\s,._]{1,26}(?:e\+?\d+|[nl])?$/i.test(text)) throw invalidId(input, EXPECTED);
  const id = parseIntegerId(text);
  return { id: `${id}`, kind: 'snowflake', ...decodeSnowflake(id, { layout }) };
}

function asLine(fields: object): string {
  const { id, kind, time, ...rest } = fields as { id: string; kind: string; time?: Date };
  const details = Object.entries(rest).map(([name, value]) => `${name}=${value}`);
  return [id, kind, ...(time ? [time.toJSON()] : []), ...details].join('  ');
}
