// The columns that hold a key's values, by a foreign key or probably without one.

import { type Column, columnLabel } from '../../adapters/catalog/catalog.js';
import { groupBy } from '../../src/groups.js';
import { MAX_INT64 } from '../../src/input/integer-id.js';
import { shellWord } from '../../src/shell-word.js';
import type { Catalog } from '../catalog/catalog.js';
import { limitOf, type ProbableReference, probableReferences } from '../catalog/probable-references.js';
import { type Finding, percent } from './finding.js';

/** `used` is how far the key has got. */
export type ReferenceCheck = (key: Column, used: bigint) => Finding[];

const maxOf = (column: Column) => limitOf(column) ?? MAX_INT64;
const isNearlyFull = (column: Column, used: bigint) => percent(used, maxOf(column)) >= 80;
const also = (found: ProbableReference[]) =>
  `--also ${found.map(({ column }) => shellWord(columnLabel(column))).join(' ')}`;

export function referenceCheckOf(catalog: Catalog): ReferenceCheck {
  const declared = groupBy(
    catalog.foreignKeys.flatMap(({ pairs }) => pairs),
    ([, to]) => to,
  );
  const narrow = probableReferences(catalog).filter(({ column }) => maxOf(column) < MAX_INT64);
  const probable = groupBy(narrow, ({ key }) => key);
  /** Columns that may hold any table's keys are told of once, by the first key that has outgrown them. */
  const ofAnyTable = new Set(probable.get(undefined));

  return (key, used) => {
    const isNarrower = (column: Column) => maxOf(column) < maxOf(key);
    const own = probable.get(key) ?? [];
    const outgrown = [...ofAnyTable].filter(({ column }) => used > maxOf(column));
    for (const each of outgrown) ofAnyTable.delete(each);
    const asWide = own.filter(({ column }) => !isNarrower(column));
    return [
      ...(declared.get(key) ?? [])
        .filter(([from]) => from.max && from.max < maxOf(key))
        .map(([from]) => narrowForeignKey(from, key, used)),
      ...[...own.filter(({ column }) => isNarrower(column)), ...outgrown].map((found) =>
        narrowProbable(found, key, used),
      ),
      ...(asWide.length > 0 ? [listed(asWide, key)] : []),
    ];
  };
}

function narrowForeignKey(column: Column, key: Column, used: bigint): Finding {
  return {
    severity: isNearlyFull(column, used) ? 'serious' : 'warning',
    check: 'narrow-foreign-key',
    subject: columnLabel(column),
    problem: `It is ${column.type} and refers to ${columnLabel(key)}, which is ${key.type} and has reached ${used}.`,
    cure: `Make it ${key.type}.`,
  };
}

function narrowProbable(found: ProbableReference, key: Column, used: bigint): Finding {
  const { column, reason } = found;
  return {
    severity: found.key && isNearlyFull(column, used) ? 'serious' : 'warning',
    check: 'probable-reference',
    subject: columnLabel(column),
    problem: `It is ${column.type}, and ${found.key ? 'probably holds' : 'may hold'} keys of ${columnLabel(key)}, which has reached ${used}: ${reason}.`,
    cure: 'If so: ',
    migration: { table: key.table, to: 'snowflake', also: columnLabel(column) },
  };
}

function listed(found: ProbableReference[], key: Column): Finding {
  return {
    severity: 'note',
    check: 'probable-reference',
    subject: columnLabel(key),
    problem: `These probably hold its values, with no foreign key: ${found.map(({ column, reason }) => `${columnLabel(column)} (${reason})`).join(', ')}.`,
    cure: `When you migrate it, add: ${also(found)}`,
  };
}
