// Other writers may have stored a text key in another letter case. Such a key keeps its case in the program, and a
// statement that is given it asks the table which spelling it has. Nothing is remembered between statements.

import type { ObjectLiteral } from 'typeorm';
import { onceFor } from '../../kit/index.js';
import { CLASSES, PATCHES } from '../patches/table.js';

const { OrmUtils } = CLASSES;

/** A UUID, an ObjectId, a ULID or a TypeID. */
const TEXT_KEY =
  /^([\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{24}|([a-z_]+_)?[0-7][\da-hjkmnp-tv-z]{25})$/i;

export const differsInCase = (a: unknown, b: unknown): a is string =>
  typeof a === 'string' &&
  typeof b === 'string' &&
  a !== b &&
  a.length === b.length &&
  a.toLowerCase() === b.toLowerCase();

/** `save` pairs objects with stored rows by their ids, and would insert a row that it did not recognise. */
export function compareIdsInAnyCase(): void {
  function isSame(a: unknown, b: unknown): boolean {
    if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null)
      return a === b || (differsInCase(a, b) && TEXT_KEY.test(a));
    const [first, second] = [a as ObjectLiteral, b as ObjectLiteral];
    if (first.constructor !== Object) return OrmUtils.deepCompare(first, second);
    const names = Object.keys(first);
    return (
      names.every((name) => isSame(first[name], second[name])) && names.length === Object.keys(second).length
    );
  }
  onceFor(OrmUtils, 'typeorm-compare-ids', () =>
    PATCHES.wrap(
      OrmUtils,
      'OrmUtils.compareIds',
      (_, [a, b], compare) => compare(a, b) || (Boolean(a) && isSame(a, b)),
    ),
  );
}
