// The snowflakes of one column: a source that many columns share, behind that column's check.

import { spansOf } from '../../../catalog/table-access.js';
import type { Key } from '../../declare/key-types.js';
import type { KeyRequest, KeySource } from '../source.js';
import type { CheckedColumn, TableCheck } from '../table-check.js';

export function checkedSnowflakes(shared: KeySource, table: TableCheck): KeySource {
  /** Why the latest check failed, for callers that cannot wait for one. */
  let refusal: unknown;
  let isChecking = false;

  function checkInBackground(): void {
    if (isChecking) return;
    isChecking = true;
    const settle = (error?: unknown) => {
      refusal = (error as Error | undefined)?.name === 'KeyflakeError' ? error : undefined;
      isChecking = false;
    };
    table.reach(table.host.access()).then(() => settle(), settle);
  }

  return {
    shared,

    async take(request) {
      const { access } = request;
      // The lease is taken on the store's connection meanwhile.
      const column =
        table.settled ?? (await Promise.all([table.reach(access), shared.prepare?.(access, false)]))[0];
      for (;;) {
        const keys = await shared.take(request);
        if (!needsLookUp(request, column)) return keys;
        if ((await access.findStored(column.address, [], spansIn(keys))) === undefined) return keys;
      }
    },

    tryTake: (count) => table.settled && shared.tryTake?.(count),

    takeNow(request) {
      const column = table.settled;
      if (!column) checkInBackground();
      if (!column && refusal) throw refusal;
      const address = column?.address ?? table.declared;
      for (;;) {
        const keys = shared.tryTake?.(request.count);
        if (!keys || !needsLookUp(request, column)) return keys;
        if (request.access.findStoredNow?.(address, spansIn(keys)) === undefined) return keys;
      }
    },

    connect: async () => shared.connect?.(),

    async prepare(access, isForTransaction) {
      await Promise.all([
        isForTransaction || table.reach(access),
        shared.prepare?.(access, isForTransaction),
      ]);
    },
  };
}

const spansIn = (keys: Key[]) => spansOf(keys as bigint[]);

/** On MySQL and SQLite, a column that numbers itself gives a raw insert the key after our latest, which is our next. */
function needsLookUp({ mayBeSkipped, access }: KeyRequest, column: CheckedColumn | undefined): boolean {
  if (!mayBeSkipped || access.sql?.dialect === 'postgres') return false;
  return !column || Boolean(column.facts?.isAuto && column.facts.visibleRows === 'all');
}
