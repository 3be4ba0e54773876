// The source of gapless numbers.
import { MAX_INT64 } from '../../../../src/input/integer-id.js';
import { larger, smaller } from '../../../../src/larger.js';
import { exhausted } from '../../../../src/ticket/counter.js';
import type { TableAccess } from '../../../catalog/table-access.js';
import { type KeySource, times } from '../source.js';
import type { TableCheck } from '../table-check.js';
import { collationClaim, misspelt } from '../tickets/collation.js';
import { counterUsers, readFloor, startAboveOf } from '../tickets/floor.js';
import { counterName } from '../tickets/scope.js';
import { gaplessTable, makeGaplessTable } from './table.js';
import type { GaplessTransaction } from './transaction.js';

/** Numbers taken in the caller's transaction, which holds the counter's lock until it ends. */
export function gaplessSource(table: TableCheck): KeySource {
  const { field } = table;
  return {
    async take({ count, scope, access, transaction: given }) {
      const transaction = given as GaplessTransaction;
      await transaction.refuseMultiPrimary();
      const counters = gaplessTable(transaction, table.clientStore, await schemaOfCounters(table, access));
      const name = counterName(field, scope);
      // The lock comes before any read: MySQL would keep an older snapshot, and SQLite would not wait for it.
      const stored = await counters.lock(name);

      const column = await table.reach(access);
      const users = await counterUsers(table, column, access);
      // Read each time, since rows may also come from an import or from an older release.
      const readLargest = () => readFloor(field, users, scope, access);

      const before = larger(stored, await readLargest());
      const last = before + BigInt(count);
      const max = smaller(field.max ?? MAX_INT64, column.facts?.max ?? MAX_INT64);
      if (last > max) {
        table.forget();
        throw exhausted(name, max);
      }
      await transaction.confirmOpen();
      const claim = before === startAboveOf(field) && (await collationClaim(field, column, scope, access));
      if (claim && (await counters.lock(claim.name, claim.mark)) !== claim.mark)
        throw misspelt(field, scope, 'otherwise');
      await counters.move(name, stored, last);

      transaction.onFailure.push(async () => {
        await transaction.confirmOpen();
        await counters.lock(name);
        // A write of several statements may have stored some of its rows.
        await counters.move(name, last, larger(before, await readLargest()));
      });
      return times(count, (at) => before + BigInt(at + 1));
    },

    /** On SQLite the table is made by the write itself. */
    async prepare(access, isForTransaction) {
      const { sql } = access;
      if (!isForTransaction) await table.reach(access);
      if (sql && sql.dialect !== 'sqlite') await makeGaplessTable(sql, table.clientStore, field.facts.schema);
    },
  };
}

/** On PostgreSQL, each tenant's counters lie beside the table that its search path reaches. */
async function schemaOfCounters(table: TableCheck, access: TableAccess) {
  const { field } = table;
  if (access.sql?.dialect !== 'postgres') return field.facts.schema;
  const { address } = await table.reach(access);
  return table.followsSearchPath ? address.schema : field.facts.schema;
}
