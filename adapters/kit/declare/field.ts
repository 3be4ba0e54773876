// A checked choice of key, joined to the column that holds it.
import { KeyflakeError } from '../../../src/errors.js';
import { MAX_SAFE } from '../../../src/input/integer-id.js';
import type { TicketChoice } from './choice.js';
import { KeyCodec, type PropertyForm } from './codec.js';
import type { KeySpec } from './spec.js';

/** What an adapter knows of a column or field that holds keys. */
export interface FieldFacts extends PropertyForm {
  /** As the user's code names them. */
  entity: string;
  property: string;
  /** As the database names them. */
  schema?: string;
  table: string;
  column: string;
  /** The columns of the spec's `scope`. */
  scope?: string[];
  /** Whether it is the key that identifies the entity, or a part of that. */
  isId: boolean;
  /** Whether a new row may have null here. Default: any column but the id. */
  isNullable?: boolean;
  /** Whether the database keeps an integer key as text. */
  isText?: boolean;
  /** Reading its largest key scans the table, so that is done only for a new counter. */
  isUnindexed?: boolean;
  /** The largest integer that the column holds. */
  max?: bigint;
}

/** A column or field that holds keys. One whose keys keyflake makes is a `GeneratedField`. */
export class KeyField extends KeyCodec {
  /** The largest key that both the column and the property hold exactly. */
  readonly max?: bigint;
  /** The properties that choose a ticket's counter. */
  readonly scope: readonly string[];
  /** The options of a ticket. Any other key has none. */
  readonly ticket: Omit<TicketChoice, 'scope'>;
  readonly isGapless: boolean;
  /** Whether a key can be made only for a given row, in the write itself. */
  readonly needsRow: boolean;
  readonly needsStore: boolean;
  /** Whether its counter must be told of the keys that rows bring. */
  readonly followsGivenKeys: boolean;

  constructor(
    spec: KeySpec,
    readonly facts: FieldFacts,
  ) {
    super(spec, facts, `${facts.entity}.${facts.property}`);
    const { as, max } = facts;
    this.max = as === 'number' && (max === undefined || max > MAX_SAFE) ? MAX_SAFE : max;
    this.scope = spec.scope;
    this.ticket = spec.kind === 'ticket' ? spec : {};
    this.isGapless = Boolean(this.ticket.gapless);
    this.needsRow = this.isGapless || this.scope.length > 0;
    this.followsGivenKeys = spec.kind === 'ticket' && !spec.gapless;
    this.needsStore = spec.kind === 'snowflake' || this.followsGivenKeys;
  }

  /** Whether a new row with this value gets a key. Null counts as a value only where the column can hold it. */
  needsKey(given: unknown, mayBeSkipped = false): boolean {
    const { isId, isNullable = !isId } = this.facts;
    if (given === null && isNullable) return false;
    const hasValue = given !== undefined && given !== null;
    this.checkGapless({ hasValue, mayBeSkipped });
    return !hasValue;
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
        'a new row already has one, perhaps from a try that was rolled back. Unset it. Give a number from next() to a stored row, and import old numbers with SQL',
      );
  }

  refuseGapless(problem: string): KeyflakeError {
    return new KeyflakeError('UNSUPPORTED', `${this.label} takes gapless numbers, and ${problem}.`);
  }
}
