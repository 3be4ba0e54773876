// What doctor says of an integer key: how near it is to its limit, and whether it still numbers itself.
import { type Column, columnLabel } from '../../adapters/catalog/catalog.js';
import { addressOf } from '../../adapters/catalog/column-facts.js';
import { readNumbering } from '../../adapters/catalog/numbering.js';
import { MAX_INT64 } from '../../src/input/integer-id.js';
import { larger, smaller } from '../../src/larger.js';
import type { Catalog } from '../catalog/catalog.js';
import { type Finding, percent } from './finding.js';
import type { ReferenceCheck } from './reference-checks.js';
import { isSnowflake } from './store-checks.js';

/** Past this, a table's index has outgrown the cache of a small server. */
export const LARGE_ROWS = 1_000_000;

/** `counter` is the value of the key's ticket counter, if it has one. */
export async function checkIntegerKey(
  catalog: Catalog,
  key: Column,
  checkReferences: ReferenceCheck,
  largest = 0n,
  counter?: bigint,
): Promise<Finding[]> {
  const { last = 0n, end = MAX_INT64 } =
    (key.isAuto && (await readNumbering(catalog.reader, addressOf(key)))) || {};
  const used = [largest, last, counter ?? 0n].reduce(larger);
  const findings = checkReferences(key, used);
  if (key.isAuto && isSnowflake(largest)) return [...findings, stillNumbersItself(catalog, key)];
  // A key that nothing numbers, such as a year or a code, is not running out.
  if (!key.isAuto && counter === undefined) return findings;
  return [...findings, ...checkRange(key, used, smaller(end, key.max ?? MAX_INT64))];
}

function stillNumbersItself({ reader }: Catalog, key: Column): Finding {
  // A sequence takes no notice of the keys that it is given.
  const isHarmless = reader.dialect === 'postgres';
  return {
    severity: isHarmless ? 'warning' : 'serious',
    check: 'auto-increment-on-snowflakes',
    subject: columnLabel(key),
    problem: `It holds snowflakes and still numbers itself, so an insert with no key gets ${isHarmless ? 'a small one that sorts first' : 'one that a snowflake may repeat'}.`,
    cure: '',
    migration: { table: key.table, to: 'snowflake' },
  };
}

function checkRange(key: Column, used: bigint, limit: bigint): Finding[] {
  const share = percent(used, limit);
  if (share < 50) return [];
  return [
    {
      severity: share >= 80 ? 'serious' : 'warning',
      check: 'key-near-limit',
      subject: columnLabel(key),
      problem: `It has used ${share}% of its range: ${used} of ${limit}.`,
      cure: '',
      migration: { table: key.table, to: 'ticket', prefersOnline: key.table.rows >= LARGE_ROWS },
    },
  ];
}
