import { KeyflakeError } from '../../src/errors.js';
import { invalidOption } from '../../src/input/options.js';
import type { SqlDialect } from '../stores/dialects/dialect.js';
import type { KeyForm, KeySpec } from './key-spec.js';
import { type Key, keyTypeOf } from './key-types.js';

/** What an adapter knows of a column or field that gets keys. */
export interface FieldFacts {
  /** As the user's code names them. */
  entity: string;
  property: string;
  /** As the database names them. */
  schema?: string;
  table: string;
  column: string;
  /** The columns of the spec's `scope`. */
  scope?: string[];
  /** Whether it is the key that identifies the entity. */
  isId: boolean;
  /** The type of the property. */
  as: KeyForm | 'bytes';
  /** Whether the database keeps an integer key as text. */
  isText?: boolean;
  /** Reading its largest key scans the table, so that is done only for a new counter. */
  isUnindexed?: boolean;
  /** The largest integer that the column holds. */
  max?: bigint;
  /** Bytes of a UUID are in the order of MySQL's `UUID_TO_BIN(x, 1)`. */
  swapTime?: boolean;
  /** For a property of the library's own class: from the form above to that class, and back. */
  wrap?(value: unknown): unknown;
  unwrap?(value: unknown): unknown;
}

const MAX_SAFE = BigInt(Number.MAX_SAFE_INTEGER);

/** A column or field that gets keys, and the spellings of its values. */
export class KeyField {
  /** `Entity.property`, for messages. */
  readonly label: string;
  /** The largest key that both the column and the property hold exactly. */
  readonly max?: bigint;
  readonly width: { text: number; bytes: number };
  /** The properties that choose a ticket's counter. */
  readonly scope: readonly string[];
  readonly isGapless: boolean;
  /** Whether a key can be made only for a given row, in the write itself. */
  readonly needsRow: boolean;
  readonly needsStore: boolean;
  private readonly type: ReturnType<typeof keyTypeOf>;

  constructor(
    readonly spec: KeySpec,
    readonly facts: FieldFacts,
  ) {
    const { as, max } = facts;
    this.label = `${facts.entity}.${facts.property}`;
    this.max = as === 'number' && (max === undefined || max > MAX_SAFE) ? MAX_SAFE : max;
    this.scope = spec.scope;
    this.isGapless = spec.kind === 'ticket' && Boolean(spec.gapless);
    this.needsRow = this.isGapless || this.scope.length > 0;
    this.needsStore = spec.kind === 'snowflake' || (spec.kind === 'ticket' && !spec.gapless);
    this.type = keyTypeOf(spec);
    this.width = this.type.width;
    if (spec.type !== 'integer' && as !== 'string' && as !== 'bytes')
      throw invalidOption(`The "as" of ${this.label}`, as, `"string" for a ${spec.kind} key`);
  }

  /** The key that a value stands for, in any usual spelling. */
  parse(value: unknown): Key {
    const { type } = this;
    return value instanceof Uint8Array ? type.fromBytes(value, this.facts.swapTime) : type.parse(value);
  }

  /** As `parse`, for a column that may hold old negative keys, which are no ids but must still load. */
  parseStored(value: unknown): Key {
    const isExact = typeof value === 'number' ? Number.isSafeInteger(value) : typeof value !== 'object';
    const isNegative = this.spec.type === 'integer' && isExact && /^-\d{1,19}$/.test(`${value}`);
    return isNegative ? BigInt(value as string) : this.parse(value);
  }

  /** A key as the property holds it. */
  format(key: Key): unknown {
    const value = this.inForm(key);
    return this.facts.wrap ? this.facts.wrap(value) : value;
  }

  /** A given key as a parameter of SQL. */
  toParameter(value: unknown, dialect: SqlDialect | undefined): Key {
    const key = this.parseStored(value);
    if (this.facts.as === 'padded') return this.inForm(key) as string;
    // MySQL would compare a list of strings with a BIGINT as doubles; some SQLite drivers take no bigint.
    return dialect === 'mysql' ? key : `${key}`;
  }

  toBytes(key: Key): Buffer {
    return this.type.toBytes(key, this.facts.swapTime);
  }

  /** Refuses a new row that would leave a gap or repeat a number. */
  checkGapless(row: { hasValue: boolean; mayBeSkipped: boolean }): void {
    if (!this.isGapless) return;
    if (row.mayBeSkipped)
      throw this.refuseGapless(
        'this write may insert nothing, and leave a gap. Look the row up, then insert it',
      );
    if (row.hasValue)
      throw this.refuseGapless(
        'a new row already has one, perhaps from a try that was rolled back. Unset it; import old numbers with SQL',
      );
  }

  refuseGapless(problem: string): KeyflakeError {
    return new KeyflakeError('UNSUPPORTED', `${this.label} takes gapless numbers, and ${problem}.`);
  }

  private inForm(key: Key): unknown {
    switch (this.facts.as) {
      case 'bigint':
        return key;
      case 'string':
        return `${key}`;
      case 'padded':
        return `${key}`.replace(/^\d+$/, (digits) => digits.padStart(this.width.text, '0'));
      case 'bytes':
        return this.toBytes(key);
      case 'number':
        if (Number.isSafeInteger(Number(key))) return Number(key);
        throw new KeyflakeError(
          'PRECISION_LOST',
          `${this.label} is a number, which cannot hold the key ${key} exactly. Make it a string or a bigint.`,
        );
    }
  }
}
