// The sources that take over under `useTestKeys`.
import type { SnowflakeLayout } from '../../../src/snowflake/layout.js';
import type { KeyField } from '../declare/field.js';
import { type KeySource, times } from './source.js';
import type { TableCheck } from './table-check.js';
import type { TestKeyMaker } from './test-hook.js';
import { counterUsers, readFloor, startAboveOf } from './tickets/floor.js';
import { counterName } from './tickets/scope.js';

export function testKeySource(
  maker: TestKeyMaker,
  field: KeyField,
  layout: SnowflakeLayout | undefined,
): KeySource {
  const make = (count: number) => times(count, () => maker.nextKey(field, layout));
  return { take: async ({ count }) => make(count), tryTake: make };
}

/** Tickets start above the stored keys, where there is time to read them. */
export function testTicketSource(maker: TestKeyMaker, table: TableCheck): KeySource {
  const { field } = table;
  const make = (count: number, name: string, floor: bigint) =>
    times(count, () => maker.nextTicket(name, floor));
  return {
    takeNow: ({ count }) => make(count, counterName(field), startAboveOf(field)),
    async take({ count, scope, access, transaction }) {
      const column = await table.reach(access);
      const name = counterName(field, scope, table.followsSearchPath ? column.address.schema : undefined);
      const dialect = field.isGapless ? transaction?.session.dialect : undefined;
      if (dialect === 'postgres') await transaction?.lockName(name);
      const floor = await readFloor(table.field, await counterUsers(table, column, access), scope, access);
      // Where writers take turns, the stored rows alone can be the counter, and a rollback gives its numbers back.
      if (dialect && dialect !== 'mysql') return times(count, (at) => floor + BigInt(at + 1));
      return make(count, name, floor);
    },
  };
}
