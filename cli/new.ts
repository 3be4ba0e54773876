// `keyflake new`: makes ids.
import type { Command } from 'commander';
import { KEY_KINDS } from '../adapters/kit/declare/choice.js';
import { LOCAL_GENERATORS } from '../adapters/kit/declare/spec.js';
import { typeId } from '../src/base32/type-id.js';
import { KeyflakeError } from '../src/errors.js';
import { checkChoice } from '../src/input/options.js';
import { createSnowflake } from '../src/snowflake/fixed.js';
import { leaseSnowflake } from '../src/snowflake/leased.js';
import { createTickets } from '../src/ticket/tickets.js';
import {
  dbOption,
  epochOption,
  type LayoutFlags,
  layoutOf,
  layoutOption,
  namespaceOption,
  wholeNumber,
  withStore,
} from './options.js';
import { cleanUpOnSignals, print } from './output.js';

interface Flags extends LayoutFlags {
  count: number;
  db?: string;
  worker?: number;
  namespace: string;
  counter: string;
  prefix: string;
}

const IDS_PER_WRITE = 4096;

export function addNew(program: Command): void {
  program
    .command('new')
    .description('print new ids, one a line')
    .argument('<kind>', KEY_KINDS.join(', '))
    .option('-n, --count <n>', 'how many', wholeNumber(0, Number.MAX_SAFE_INTEGER), 1)
    .addOption(dbOption())
    .option('--worker <n>', 'snowflake: this worker id; with --db, it is leased', wholeNumber(0, 2 ** 20))
    .addOption(layoutOption())
    .addOption(epochOption())
    .addOption(namespaceOption())
    .option('--counter <name>', 'ticket: the counter', 'default')
    .option('--prefix <letters>', 'typeid: the prefix', '')
    .addHelpText(
      'after',
      `
Examples:
  keyflake new uuidv7 --count 3
  keyflake new snowflake --db sqlite:shop.db
  keyflake new ticket --db postgres://localhost/shop --counter invoices.id`,
    )
    .action(printNew);
}

async function printNew(typed: string, flags: Flags): Promise<void> {
  const kind = checkChoice('The kind', typed, KEY_KINDS);
  const { count, db, worker, namespace } = flags;
  const layout = layoutOf(flags);
  const refuse = (message: string) => new KeyflakeError('INVALID_OPTION', message);
  if (kind !== 'snowflake' && worker !== undefined)
    throw refuse(`A ${kind} has no worker id. Leave out --worker.`);
  if (kind !== 'snowflake' && kind !== 'ticket') {
    const prefix = flags.prefix.trim().toLowerCase().replace(/_$/, '');
    const make = kind === 'typeid' ? () => typeId(prefix) : () => LOCAL_GENERATORS[kind]();
    return stream(count, (length) => Array.from({ length }, make));
  }
  if (db === undefined) {
    if (kind === 'ticket')
      throw refuse('Tickets come from a database. Give --db <url>, for example --db sqlite:shop.db.');
    if (worker === undefined) {
      throw refuse(
        'A snowflake needs a worker id that nobody else uses. Lease one with --db <url>, for example --db sqlite:shop.db, or give --worker <n>.',
      );
    }
    const ids = createSnowflake({ workerId: worker, layout });
    return stream(count, (length) => ids.nextBatch(length));
  }
  cleanUpOnSignals();
  return withStore(db, async (store) => {
    if (kind === 'ticket')
      return stream(count, createTickets({ store, name: flags.counter, strict: true }).nextBatch);
    const ids = await leaseSnowflake({ store, layout, namespace, workerIds: { min: worker, max: worker } });
    await stream(count, (length) => ids.nextBatchAsync(length)).finally(() => ids.close());
  });
}

async function stream(
  count: number,
  make: (length: number) => unknown[] | Promise<unknown[]>,
): Promise<void> {
  for (let left = count; left > 0; left -= IDS_PER_WRITE) {
    await print((await make(Math.min(left, IDS_PER_WRITE))).join('\n'));
  }
}
