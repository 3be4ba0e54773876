import type { LayoutInput } from '../../../src/snowflake/layout.js';
import type { KeyField } from '../keys/field.js';
import type { CountedField } from './counted-field.js';
import { counterName } from './scope.js';
import { type KeySource, times } from './source.js';
import type { StandIn } from './stand-ins.js';

export function testKeySource(standIn: StandIn, field: KeyField, layout: LayoutInput | undefined): KeySource {
  const make = (count: number) => times(count, () => standIn.nextKey(field, layout));
  return { take: async ({ count }) => make(count), tryTake: make };
}

/** Tickets start above the stored keys, where there is time to read them. */
export function testTicketSource(standIn: StandIn, counted: CountedField): KeySource {
  const { field } = counted;
  const make = (count: number, name: string, floor: bigint) =>
    times(count, () => standIn.nextTicket(name, floor));
  return {
    takeNow: ({ count }) => make(count, counterName(field), counted.startAbove),
    async take({ count, scope, access, transaction }) {
      const column = await counted.table.reach(access);
      const name = counterName(
        field,
        scope,
        counted.table.followsSearchPath ? column.place.schema : undefined,
      );
      const dialect = field.isGapless ? transaction?.session.dialect : undefined;
      if (dialect === 'postgres') await transaction?.lockName(name);
      const floor = await counted.readFloor(await counted.users(column, access), scope, access);
      // Where writers take turns, the stored rows alone can be the counter, and a rollback gives its numbers back.
      if (dialect && dialect !== 'mysql') return times(count, (at) => floor + BigInt(at + 1));
      return make(count, name, floor);
    },
  };
}
