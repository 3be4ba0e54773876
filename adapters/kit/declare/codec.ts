// Converts one kind of key between what a program holds and what a database stores.
import { KeyflakeError } from '../../../src/errors.js';
import { invalidOption } from '../../../src/input/options.js';
import type { SqlDialect } from '../../stores/dialects/dialect.js';
import type { KeyForm } from './choice.js';
import { type Key, keyTypeOf } from './key-types.js';
import type { KeySpec } from './spec.js';

/** How a property holds a key. */
export interface PropertyForm {
  /** The type of the property. */
  as: KeyForm | 'bytes';
  /** The column holds bytes, though the property holds text. */
  isBinary?: boolean;
  /** Bytes of a UUID are in the order of MySQL's `UUID_TO_BIN(x, 1)`. */
  swapTime?: boolean;
  /** For a property of the library's own class: from the form above to that class, and back. */
  wrap?(value: unknown): unknown;
  unwrap?(value: unknown): unknown;
  /** Whether a value that is being read has been through `wrap` already. */
  isWrapped?(value: unknown): boolean;
}

const PLAIN_INTEGER = /^(?:[1-9]\d{0,17}|[1-8]\d{18})$/;

/** Reads a kind of key in any spelling, and writes it in one. */
export class KeyCodec {
  readonly width: { text: number; bytes: number };
  /** Whether it is stored as text, which other writers may spell in another letter case. */
  readonly hasLetterCase: boolean;
  /** An ORM may ask about one value several times running. */
  private latestPlain = '1';
  private readonly type: ReturnType<typeof keyTypeOf>;

  constructor(
    readonly spec: KeySpec,
    readonly form: PropertyForm,
    /** Names the property in messages. */
    readonly label: string,
  ) {
    const { as } = form;
    this.type = keyTypeOf(spec);
    this.width = this.type.width;
    this.hasLetterCase = spec.type !== 'integer' && spec.type !== 'text' && !form.isBinary;
    if (spec.type !== 'integer' && as !== 'string' && as !== 'bytes')
      throw invalidOption(`The "as" of ${label}`, as, `"string" for a ${spec.kind} key`);
  }

  /** The key that a value stands for, in any usual spelling. */
  parse(value: unknown): Key {
    const { type } = this;
    return value instanceof Uint8Array ? type.fromBytes(value, this.form.swapTime) : type.parse(value);
  }

  /** As `parse`, for a column that may hold old negative keys, which are no ids but must still load. */
  parseStored(value: unknown): Key {
    if (this.isPlainInteger(value)) return BigInt(value);
    if (this.spec.type !== 'integer' || (typeof value === 'bigint' && value >= 0n)) return this.parse(value);
    if (Number.isSafeInteger(value)) return BigInt(value as number);
    const isNegative =
      (typeof value === 'bigint' || typeof value === 'string') && /^-\d{1,19}$/.test(`${value}`);
    return isNegative ? BigInt(value as string) : this.parse(value);
  }

  /** A stored value as the property holds it. A text key keeps the spelling that it is stored in. */
  read(value: unknown): unknown {
    const { as, wrap, isBinary, isWrapped } = this.form;
    if (isWrapped?.(value)) return value;
    if (isBinary) return this.format(this.parse(bytesIn(value)));
    const isAsStored =
      as === 'string' &&
      (this.spec.type === 'integer' ? this.isPlainInteger(value) : typeof value === 'string');
    if (!isAsStored) return this.format(this.parseStored(value));
    return wrap ? wrap(value) : value;
  }

  /** Most values are already in this spelling, and parsing them would slow a bulk insert. */
  isPlainInteger(value: unknown): value is string {
    if (typeof value !== 'string' || this.spec.type !== 'integer') return false;
    if (value !== this.latestPlain && !PLAIN_INTEGER.test(value)) return false;
    this.latestPlain = value;
    return true;
  }

  /** A key as the property holds it. */
  format(key: Key): unknown {
    const value = this.inForm(key);
    return this.form.wrap ? this.form.wrap(value) : value;
  }

  /** A given key as a parameter of SQL, in the column's own type. */
  toStored(given: unknown, dialect: SqlDialect | undefined): Key | Buffer {
    const value = this.spec.isPublic ? this.form.unwrap?.(given) : given;
    return this.form.isBinary ? this.toBytes(this.parse(value)) : this.toParameter(value, dialect);
  }

  /** The same, for a column of integers or text. */
  toParameter(value: unknown, dialect: SqlDialect | undefined): Key {
    if (this.form.as === 'padded') return this.inForm(this.parseStored(value)) as string;
    if (dialect !== 'mysql' && this.isPlainInteger(value)) return value;
    const key = this.parseStored(value);
    // MySQL would compare a list of strings with a BIGINT as doubles; some SQLite drivers take no bigint.
    return dialect === 'mysql' ? key : `${key}`;
  }

  toBytes(key: Key): Buffer {
    return this.type.toBytes(key, this.form.swapTime);
  }

  private inForm(key: Key): unknown {
    switch (this.form.as) {
      case 'bigint':
        return key;
      case 'string':
        return `${key}`;
      case 'padded':
        return `${key}`.replace(/^\d+$/, (digits) => digits.padStart(this.width.text, '0'));
      case 'bytes':
        return this.toBytes(key);
      case 'number':
        this.checkFitsProperty(key);
        return Number(key);
    }
  }

  protected checkFitsProperty(key: Key): void {
    if (this.form.as !== 'number' || Number.isSafeInteger(Number(key))) return;
    throw new KeyflakeError(
      'PRECISION_LOST',
      `${this.label} is a number, which cannot hold the key ${key} exactly. Make it a string or a bigint.`,
    );
  }
}

/** libsql gives an ArrayBuffer. In JSON, PostgreSQL writes bytes as hex and MySQL as base64. */
function bytesIn(value: unknown): unknown {
  if (value instanceof ArrayBuffer) return new Uint8Array(value);
  if (typeof value !== 'string') return value;
  if (value.startsWith('\\x')) return Buffer.from(value.slice(2), 'hex');
  const [, base64] = /^base64:type\d+:(.*)$/s.exec(value) ?? [];
  return base64 ? Buffer.from(base64, 'base64') : value;
}
