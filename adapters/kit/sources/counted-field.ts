import { parseIntegerId } from '../../../src/input/integer-id.js';
import { larger } from '../../../src/larger.js';
import type { KeyField } from '../keys/field.js';
import type { TicketChoice } from '../keys/spec.js';
import type { Scope, TableAccess } from '../table-access.js';
import type { Backend } from './backend.js';
import { counterName } from './scope.js';
import { checkSpelling } from './spelling.js';

/** A ticket field, with the other columns that take from its counter. */
export class CountedField {
  private readonly users: Map<string, KeyField>;

  constructor(
    readonly field: KeyField,
    readonly choice: TicketChoice,
    readonly backend: Backend,
  ) {
    const { schema, table, column } = field.facts;
    const counter = JSON.stringify([schema, counterName(field), field.scope.length]);
    this.users = backend.counterUsers.get(counter) ?? new Map();
    backend.counterUsers.set(counter, this.users.set(`${table}.${column}`, field));
  }

  /** What the next ticket must be above. `isHidden` says that there may be larger keys, out of sight. */
  async readFloor(scope: Scope, access: TableAccess): Promise<{ floor: bigint; isHidden: boolean }> {
    let floor = this.startAbove;
    let isHidden = false;
    for (const user of this.users.values()) {
      const stored = await access.readStored(user, scope);
      checkSpelling(user, scope, stored.spelling);
      floor = larger(floor, BigInt(String(stored.largest ?? 0)));
      isHidden ||= Boolean(stored.hidden);
    }
    return { floor, isHidden };
  }

  get startAbove(): bigint {
    return parseIntegerId(this.choice.startAbove ?? 0n);
  }
}
