// A column may take "Acme" and "acme" for one value, and their two counters would make the same numbers.
// So a scope keeps the spelling of its stored rows or, until it has any, the spelling that claimed it first.
import { KeyflakeError, show } from '../../../../src/errors.js';
import { counterNoteKey, readNote } from '../../../../src/recovery/notes.js';
import type { StoreLink } from '../../../../src/store/call-store.js';
import type { Scope, TableAccess } from '../../../catalog/table-access.js';
import type { KeyField } from '../../declare/field.js';
import type { CheckedColumn } from '../table-check.js';
import { counterName, scopeText, sha256, UUID } from './scope.js';

/** What collations ignore. The database says which of these a column does. */
const FOLDS = [
  (text: string) => text.toLowerCase(),
  (text: string) => text.normalize('NFD').replace(/\p{M}/gu, ''),
  (text: string) => text.trimEnd(),
];

export function checkSameText(field: KeyField, scope: Scope, stored: unknown[] = []): void {
  stored.forEach((earlier, at) => {
    if (typeof earlier === 'string' && scopeText(earlier) !== scopeText(scope[at] ?? ''))
      throw misspelt(field, scope, show(earlier));
  });
}

/** All spellings of a scope claim one name, each with a mark of its own. Undefined if there is only one spelling. */
export async function collationClaim(
  field: KeyField,
  { address, facts }: CheckedColumn,
  scope: Scope,
  access: TableAccess,
  schema?: string,
) {
  const isWord = (value: unknown): value is string =>
    typeof value === 'string' && !/^-?\d+$/.test(value) && !UUID.test(value);
  if (!access.isSameInColumn || facts?.visibleRows === 'none' || !scope.some(isWord)) return undefined;
  const folded = [...scope];
  for (const at of scope.keys()) {
    for (const fold of FOLDS) {
      const text = folded[at];
      if (isWord(text) && fold(text) !== text && (await access.isSameInColumn(address, at, text, fold(text))))
        folded[at] = fold(text);
    }
  }
  const mark = BigInt(`0x1${sha256(counterName(field, scope, schema)).slice(0, 14)}`);
  return { name: `spelling:${sha256(counterName(field, folded, schema))}`, mark };
}

export async function claimScopeInStore(
  link: StoreLink,
  field: KeyField,
  column: CheckedColumn,
  scope: Scope,
  access: TableAccess,
  schema?: string,
): Promise<void> {
  const claim = link.store.recovery && (await collationClaim(field, column, scope, access, schema));
  if (!claim) return;
  const own = { mark: `${claim.mark}`, shown: scope.map(show).join(', ').slice(0, 70) };
  const read = () => readNote<typeof own>(link, counterNoteKey(claim.name));
  let reading = await read();
  if (!reading.note && !(await reading.replace(own))) reading = await read();
  if (reading.note && reading.note.mark !== own.mark) throw misspelt(field, scope, reading.note.shown);
}

export function misspelt(field: KeyField, scope: Scope, earlier: string): KeyflakeError {
  return new KeyflakeError(
    'INVALID_OPTION',
    `${field.scope.join(', ')}, the scope of ${field.label}, is ${scope.map(show).join(', ')}, which earlier rows spell ${earlier}. Spell it as they do.`,
  );
}
