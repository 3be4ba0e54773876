// Drizzle and Kysely build a statement at once, and a key may have to wait for a lease. So a new key's parameter is
// a slot, which is filled each time that the statement runs.

/** What a prepared statement is given for its placeholders. */
export type Placeholders = Record<string, unknown> | undefined;

/** One key column of one insert, as its adapter describes it. */
export interface SlotColumn {
  readonly entity: unknown;
  readonly field: { label: string; facts: { property: string } };
  /** The insert may store nothing, as an upsert does. */
  readonly mayBeSkipped: boolean;
  /** `toParameter` wants an integer key as a bigint, whatever the property's type. */
  readonly takesBigInt?: boolean;
  /** What a row has for the key, or for a property of the key's scope. */
  valueIn(row: unknown, property: string, placeholders: Placeholders): unknown;
  toParameter(key: unknown): unknown;
}

/** The parameter of one row's key. */
export class KeySlot {
  // Private, since libraries hand their parameters to the user's logger.
  readonly #column: SlotColumn;
  readonly #row: unknown;

  constructor(column: SlotColumn, row: unknown) {
    this.#column = column;
    this.#row = row;
  }

  get column(): SlotColumn {
    return this.#column;
  }

  get row(): unknown {
    return this.#row;
  }

  toJSON(): string {
    return `<new ${this.#column.field.label}>`;
  }
}

/** A slot's row in one run of the statement, as the kit's `insert` takes it. */
export class SlotRow<Name> {
  readonly entity: Name;
  readonly only: string;
  readonly mayBeSkipped: boolean;
  readonly takesBigInt?: boolean;
  /** What the row brought, or its new key. */
  key: unknown;

  constructor(
    readonly slot: KeySlot,
    private readonly placeholders: Placeholders,
  ) {
    const { column, row } = slot;
    this.entity = column.entity as Name;
    this.only = column.field.facts.property;
    this.mayBeSkipped = column.mayBeSkipped;
    this.takesBigInt = column.takesBigInt;
    this.key = column.valueIn(row, this.only, placeholders);
  }

  get(property: string): unknown {
    const { column, row } = this.slot;
    return property === this.only ? this.key : column.valueIn(row, property, this.placeholders);
  }

  set(_property: string, key: unknown): void {
    this.key = key;
  }
}

/** The slots of one statement. */
export class Slots<Name> {
  private constructor(
    private readonly positions: number[],
    private readonly slots: KeySlot[],
  ) {}

  /**
   * Undefined if the statement has none. `given` are the rows that bring a ticket. They are in no parameter, and only
   * tell the counter of their keys.
   */
  static in<Name>(parameters: readonly unknown[], given?: KeySlot[]): Slots<Name> | undefined {
    const positions: number[] = [];
    for (let at = 0; at < parameters.length; at++) if (parameters[at] instanceof KeySlot) positions.push(at);
    if (positions.length === 0 && !given) return undefined;
    const slots = positions.map((at) => parameters[at] as KeySlot);
    return new Slots(positions, given ? slots.concat(given) : slots);
  }

  /** The rows of one run. */
  rowsFor(placeholders?: Placeholders): SlotRow<Name>[] {
    return this.slots.map((slot) => new SlotRow(slot, placeholders));
  }

  /** Puts the keys that the rows now have among the parameters. */
  fill(parameters: unknown[], rows: SlotRow<Name>[]): unknown[] {
    for (let at = 0; at < this.positions.length; at++) {
      const { slot, key } = rows[at] as SlotRow<Name>;
      parameters[this.positions[at] as number] = slot.column.toParameter(key);
    }
    return parameters;
  }
}
