import { takeGapless } from './gapless.js';
import type { KeyField } from './key-field.js';
import type { TicketChoice } from './key-spec.js';
import type { Key } from './key-types.js';
import { groupByCounter, parseScope, type Scope } from './scope.js';
import type { TableAccess } from './table-access.js';

/** New keys for the rows of one write. */
export interface RowKeys<Value = unknown> {
  keys: Value[];
  /** To be called if the write fails, so that gapless numbers are not lost. */
  giveBack(): Promise<void>;
}

/** Tickets whose counter depends on the row or on the transaction. `takePlain` serves those that may have gaps. */
export async function rowTickets(
  field: KeyField,
  choice: TicketChoice,
  scopes: unknown[][],
  access: TableAccess,
  takePlain: (scope: Scope, count: number) => Promise<Key[]>,
): Promise<RowKeys<Key>> {
  const keys: Key[] = new Array(scopes.length);
  const undo: (() => Promise<void>)[] = [];
  const giveBack = async () => {
    for (const each of undo) await each();
  };
  const parsed = scopes.map((values) => parseScope(field, values));
  try {
    for (const { name, scope, rows } of groupByCounter(field, choice, parsed)) {
      const count = rows.length;
      const run = choice.gapless && (await takeGapless(field, choice, { name, scope, count }, access));
      if (run) undo.push(run.giveBack);
      const made = run ? rows.map((_, at) => run.first + BigInt(at)) : await takePlain(scope, count);
      rows.forEach((row, at) => {
        keys[row] = made[at] as Key;
      });
    }
  } catch (error) {
    await giveBack();
    throw error;
  }
  return { keys, giveBack };
}
