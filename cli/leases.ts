// `keyflake leases`: who holds which worker id.
import type { Command } from 'commander';
import { checkName, checkTimeout } from '../src/input/options.js';
import { callStore } from '../src/store/call-store.js';
import { dbOption, namespaceOption, requireExistingDatabase, withStore } from './options.js';
import { print, printTable } from './output.js';

export function addLeases(program: Command): void {
  program
    .command('leases')
    .description('show who holds which worker id, and until when')
    .addOption(dbOption().makeOptionMandatory())
    .addOption(namespaceOption())
    .option('--json', 'a JSON array')
    .addHelpText('after', '\nExample:\n  keyflake leases --db postgres://localhost/shop')
    .hook('preAction', requireExistingDatabase)
    .action((flags: { db: string; namespace: string; json?: boolean }) =>
      withStore(flags.db, async (store) => {
        const namespace = checkName('namespace', flags.namespace);
        const { leases, now } = await callStore({ store, timeoutMs: checkTimeout() }, (call) =>
          store.readLeases(namespace, call),
        );
        const rows = leases
          .filter((row) => row.token !== '')
          .sort((a, b) => a.workerId - b.workerId)
          .map(({ workerId, owner, reservedUntil, layout }) => ({
            workerId,
            state: owner === '' ? 'released' : reservedUntil > now ? 'held' : 'expired',
            owner,
            reservedUntil: new Date(reservedUntil).toJSON(),
            layout,
          }));
        if (flags.json) return print(JSON.stringify(rows));
        if (rows.length === 0) return print(`No worker id has been leased in namespace "${namespace}".`);
        return printTable(
          ['worker', 'state', 'owner', 'until', 'layout'],
          rows.map((row) => Object.values(row).map(String)),
        );
      }),
    );
}
