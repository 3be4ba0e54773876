import { MAX_INT64 } from '../../../src/input/integer-id.js';
import { larger, smaller } from '../../../src/larger.js';
import { exhausted } from '../../../src/ticket/counter.js';
import type { TableAccess } from '../table-access.js';
import type { CountedField } from './counted-field.js';
import { gaplessTable, makeGaplessTable } from './gapless-table.js';
import type { GaplessTransaction } from './gapless-transaction.js';
import { counterName } from './scope.js';
import { type KeySource, times } from './source.js';
import { misspelt, spellingClaim } from './spelling.js';

/** Numbers taken in the caller's transaction, which holds the counter's lock until it ends. */
export function gaplessSource(counted: CountedField): KeySource {
  const { field } = counted;
  return {
    async take({ count, scope, access, transaction: given }) {
      const transaction = given as GaplessTransaction;
      await transaction.refuseMultiPrimary();
      const table = gaplessTable(transaction, counted.backend, await schemaOfCounters(counted, access));
      const name = counterName(field, scope);
      // The lock comes before any read: MySQL would keep an older snapshot, and SQLite would not wait for it.
      const stored = await table.lock(name);

      const column = await counted.table.reach(access);
      const users = await counted.users(column, access);
      // Read each time, since rows may also come from an import or from an older release.
      const readFloor = () => counted.readFloor(users, scope, access);

      const before = larger(stored, await readFloor());
      const last = before + BigInt(count);
      const max = smaller(field.max ?? MAX_INT64, column.facts?.max ?? MAX_INT64);
      if (last > max) {
        counted.table.forget();
        throw exhausted(name, max);
      }
      await transaction.confirmOpen();
      const claim = before === counted.startAbove && (await spellingClaim(field, column, scope, access));
      if (claim && (await table.lock(claim.name, claim.mark)) !== claim.mark)
        throw misspelt(field, scope, 'otherwise');
      await table.move(name, stored, last);

      transaction.onFailure.push(async () => {
        await transaction.confirmOpen();
        await table.lock(name);
        // A write of several statements may have stored some of its rows.
        await table.move(name, last, larger(before, await readFloor()));
      });
      return times(count, (at) => before + BigInt(at + 1));
    },

    /** On SQLite the table is made by the write itself. */
    async prepare(access, isForTransaction) {
      const { sql } = access;
      if (!isForTransaction) await counted.table.reach(access);
      if (sql && sql.dialect !== 'sqlite') await makeGaplessTable(sql, counted.backend, field.facts.schema);
    },
  };
}

/** On PostgreSQL, each tenant's counters lie beside the table that its search path reaches. */
async function schemaOfCounters({ field, table }: CountedField, access: TableAccess) {
  if (access.sql?.dialect !== 'postgres') return field.facts.schema;
  const { place } = await table.reach(access);
  return table.followsSearchPath ? place.schema : field.facts.schema;
}
