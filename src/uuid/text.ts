// UUIDs as text and as bytes.
import { checkOptions } from '../input/known-options.js';
import { invalidId, unwrapPasted } from '../input/pasted.js';
import { platform } from '../platform/node.js';

/** The options of `uuidToBytes` and `uuidFromBytes`. */
export interface UuidByteOptions {
  /** The order of MySQL's `UUID_TO_BIN(x, 1)`, which makes version 1 ascend. */
  swapTime?: boolean;
}

const EXPECTED = 'a UUID of 32 hex digits, such as 017f22e2-79b0-7cc3-98c4-dc0c0c07398f';
const CANONICAL = /^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const PASTED = /^(?:0x|\\x)?([0-9a-f]{8}(?:[- ]?[0-9a-f]{4}){3}[- ]?[0-9a-f]{12})$/;

export function dashed(hex: string): string {
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
}

/** Any usual spelling, to lower case with dashes. */
export function parseUuid(input: unknown): string {
  if (typeof input === 'string' && CANONICAL.test(input)) return input;
  const digits = PASTED.exec(unwrapPasted(input, EXPECTED).toLowerCase())?.[1];
  if (!digits) throw invalidId(input, EXPECTED);
  return dashed(digits.replace(/[- ]/g, ''));
}

/** In browsers and workerd, a plain Uint8Array. */
export function uuidToBytes(uuid: string, options: UuidByteOptions = {}): Buffer {
  const [low, mid, high, variant, node] = parseUuid(uuid).split('-');
  const time = swapsTime(options) ? `${high}${mid}${low}` : `${low}${mid}${high}`;
  return platform.fromHex(`${time}${variant}${node}`) as Buffer;
}

/** The text of a UUID that is stored as 16 bytes. */
export function uuidFromBytes(bytes: Uint8Array, options: UuidByteOptions = {}): string {
  if (!ArrayBuffer.isView(bytes) || bytes.byteLength !== 16) throw invalidId(bytes, 'the 16 bytes of a UUID');
  const hex = platform.toHex(new Uint8Array(bytes.buffer, bytes.byteOffset, 16));
  return dashed(
    swapsTime(options) ? hex.slice(8, 16) + hex.slice(4, 8) + hex.slice(0, 4) + hex.slice(16) : hex,
  );
}

function swapsTime(options: UuidByteOptions): boolean | undefined {
  return checkOptions(options, 'A UUID in bytes', ['swapTime']).swapTime;
}
