// `keyflake recover`: tells a store that it has lost writes.
import type { Command } from 'commander';
import { recoverStore } from '../src/recovery/recover.js';
import { dbOption, requireExistingDatabase, wholeNumber, withStore } from './options.js';
import { print, printTable } from './output.js';

export function addRecover(program: Command): void {
  program
    .command('recover')
    .description('move past the grants that a restored database may have lost')
    .addOption(dbOption().makeOptionMandatory())
    .option(
      '--jump <count>',
      'how far to raise each counter; default: estimated from its use',
      wholeNumber(0, Number.MAX_SAFE_INTEGER),
    )
    .option('--json', 'a JSON array')
    .addHelpText('after', '\nExample:\n  keyflake recover --db postgres://localhost/shop --jump 1m')
    .hook('preAction', requireExistingDatabase)
    .action((flags: { db: string; jump?: number; json?: boolean }) =>
      withStore(flags.db, async (store) => {
        const moves = await recoverStore(store, { jump: flags.jump });
        const rows = moves.map(({ counter, from, to }) => ({ counter, from: `${from}`, to: `${to}` }));
        if (flags.json) return print(JSON.stringify(rows));
        await print('New leases now avoid the worker ids that may be in use.');
        if (rows.length === 0) return print('There is no counter to raise.');
        return printTable(['counter', 'from', 'to'], rows.map(Object.values));
      }),
    );
}
