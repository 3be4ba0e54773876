// A ticket field, with the other columns that take from its counter, and what their tables already hold.
import { parseIntegerId } from '../../../src/input/integer-id.js';
import { larger } from '../../../src/larger.js';
import { readNumbering } from '../../catalog/numbering.js';
import { textOf } from '../../stores/statements.js';
import type { KeyField } from '../keys/field.js';
import type { TicketChoice } from '../keys/spec.js';
import type { Scope, TableAccess } from '../table-access.js';
import type { Backend } from './backend.js';
import { counterName } from './scope.js';
import { checkSpelling } from './spelling.js';
import type { CheckedColumn, TableCheck } from './table-check.js';

/** A column that takes from a counter. */
export interface CounterUser extends CheckedColumn {
  field: KeyField;
}

/** What a counter must start above. */
export interface Start {
  floor: bigint;
  /** There may be larger keys, out of this account's sight. */
  isHidden: boolean;
  /** A column has a counter of its own, so its keys are no tickets. */
  isAdopted: boolean;
}

const fieldsByCounter = new WeakMap<Backend, Map<string, Map<string, CountedField>>>();

export class CountedField {
  private readonly sharing: Map<string, CountedField>;

  constructor(
    readonly field: KeyField,
    readonly choice: TicketChoice,
    readonly backend: Backend,
    readonly table: TableCheck,
  ) {
    const { schema, table: name, column } = field.facts;
    const counter = JSON.stringify([schema, counterName(field), field.scope.length]);
    const counters = fieldsByCounter.get(backend) ?? new Map<string, Map<string, CountedField>>();
    this.sharing = (counters.get(counter) ?? new Map()).set(`${name}.${column}`, this);
    fieldsByCounter.set(backend, counters.set(counter, this.sharing));
  }

  get startAbove(): bigint {
    return parseIntegerId(this.choice.startAbove ?? 0n);
  }

  /** The field's own column, which has been checked, and then the others. */
  async users(own: CheckedColumn, access: TableAccess): Promise<CounterUser[]> {
    const { table, column } = this.field.facts;
    const users = [{ ...own, field: this.field }];
    for (const [name, other] of this.sharing) {
      if (name !== `${table}.${column}`)
        users.push({ ...(await other.table.reach(access)), field: other.field });
    }
    return users;
  }

  /** The largest key that this account can see. */
  async readFloor(users: CounterUser[], scope: Scope, access: TableAccess): Promise<bigint> {
    let floor = this.startAbove;
    for (const user of users.filter((each) => isReadable(each, scope))) {
      const stored = await access.readStored(user.place, scope);
      checkSpelling(user.field, scope, stored.spelling);
      floor = larger(floor, BigInt(textOf(stored.largest ?? 0)));
    }
    return floor;
  }

  /** The floor, and the counters that the columns still have of their own. */
  async readStart(users: CounterUser[], scope: Scope, access: TableAccess): Promise<Start> {
    const start = { floor: await this.readFloor(users, scope, access), isHidden: false, isAdopted: false };
    for (const user of scope.length === 0 ? users : []) {
      const { place, facts } = user;
      const numbering = facts?.isAuto && access.sql ? await readNumbering(access.sql, place) : undefined;
      start.floor = larger(start.floor, numbering?.last ?? 0n);
      start.isAdopted ||= numbering !== undefined;
      const isUnseen = numbering ? numbering.last === undefined : !isReadable(user, scope);
      start.isHidden ||= isUnseen && !(facts?.isEmpty ?? (await isEmptyOnMysql(user, access)));
    }
    return start;
  }
}

/** A policy may read a setting that only the write's own transaction has. A scope's rows are read there. */
export function isReadable({ facts }: CheckedColumn, scope: Scope): boolean {
  const { visibleRows = 'all' } = facts ?? {};
  return visibleRows === 'all' || (visibleRows === 'some' && scope.length > 0);
}

/** An account that may only insert has nothing but the statistics to go by. */
async function isEmptyOnMysql({ place }: CheckedColumn, { sql }: TableAccess): Promise<boolean> {
  const rows = await sql?.query(
    `SELECT 1 AS one FROM information_schema.TABLES
     WHERE TABLE_SCHEMA = COALESCE(NULLIF(?, ''), DATABASE()) AND TABLE_NAME = ? AND TABLE_ROWS = 0`,
    [place.schema ?? '', place.table],
  );
  return rows?.length === 1;
}
