// TypeIDs: a UUIDv7 in base 32, behind a prefix.
import { invalidOption } from '../input/options.js';
import { invalidId, unwrapPasted } from '../input/pasted.js';
import type { TimeInput } from '../input/time.js';
import { randomWord } from '../random.js';
import { decodeUuid } from '../uuid/decode.js';
import { dashed } from '../uuid/text.js';
import { stepV7, uuidV7 } from '../uuid/v7.js';
import { base32ToHex, formatBase32, hexToBase32, LOWER } from './base32.js';

/** What a TypeID holds. */
export interface TypeIdParts {
  /** Without its underscore. It may be empty. */
  prefix: string;
  /** The same 128 bits, as a UUID. */
  uuid: string;
  /** Absent unless the UUID has one. */
  time?: Date;
}

const PREFIX = '[a-z](?:[a-z_]{0,61}[a-z])?';
const IS_PREFIX = new RegExp(`^(?:${PREFIX})?$`);
const TYPE_ID = new RegExp(`^(?:(${PREFIX})_)?([0-7][0-9a-hjkmnp-tv-z]{25})$`);
const EXPECTED = 'a TypeID in lower case and with no spaces, such as user_01h455vb4pex5vsknk084sn02q';

let latest = { prefix: '', head: '' };

/** What comes before the 26 characters. */
export function headOf(prefix: unknown): string {
  if (prefix === latest.prefix) return latest.head;
  if (typeof prefix !== 'string' || !IS_PREFIX.test(prefix))
    throw invalidOption('prefix', prefix, 'up to 63 lower-case letters, with underscores only inside');
  latest = { prefix, head: prefix && `${prefix}_` };
  return latest.head;
}

/** A prefix and a UUIDv7 in base 32 (TypeID 0.3). Ascends within the process. */
export function typeId(prefix: string, options?: { time?: TimeInput }): string {
  const head = headOf(prefix);
  if (options) return head + hexToBase32(LOWER, uuidV7(options).replaceAll('-', ''));
  const { ms, counter } = stepV7();
  // The version, the counter with the variant inside it, and 48 random bits.
  const [a, b] = [
    0x70000 | ((counter >>> 14) << 4) | 8 | ((counter >>> 12) & 3),
    ((counter & 0xfff) << 8) | (randomWord() & 0xff),
  ];
  return head + formatBase32(LOWER, ms, a, b, randomWord(), randomWord());
}

/** As strict as the specification. */
export function decodeTypeId(id: string): TypeIdParts {
  const [, prefix = '', suffix] = (typeof id === 'string' && id.length <= 90 && TYPE_ID.exec(id)) || [];
  if (!suffix) throw invalidId(id, EXPECTED);
  const uuid = dashed(base32ToHex(suffix));
  return { prefix, uuid, time: decodeUuid(uuid).time };
}

/** Any usual spelling, to the one that the specification allows. With `prefix`, no other is taken. */
export function parseTypeId(input: unknown, prefix?: string): string {
  const text = unwrapPasted(input, EXPECTED).toLowerCase();
  const [match, found = ''] = TYPE_ID.exec(text) ?? [];
  if (match && (prefix ?? found) === found) return text;
  throw invalidId(input, prefix === undefined ? EXPECTED : `a TypeID with the prefix "${prefix}"`);
}
