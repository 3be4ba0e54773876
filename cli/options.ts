// The options that several commands share.
import { existsSync } from 'node:fs';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDatabaseUrl } from '../adapters/stores/database-url.js';
import { openStore } from '../adapters/stores/open.js';
import type { WorkerRequest } from '../adapters/stores/sql-keys/worker.js';
import { checkName, invalidOption } from '../src/input/options.js';
import {
  LAYOUT_PRESETS,
  type LayoutPreset,
  layoutSignature,
  resolveLayout,
  type SnowflakeLayout,
} from '../src/snowflake/layout.js';
import type { KeyStore } from '../src/store/key-store.js';

const MULTIPLES: Record<string, number> = { '': 1, k: 1000, m: 1_000_000 };

/** Reads 10000, 10,000, 10_000 and 10k. */
export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    const [, digits, suffix = ''] =
      /^(\d+|\d{1,3}(?:[,_ ]\d{3})+) ?([km]?)$/.exec(text.trim().toLowerCase()) ?? [];
    const value = Number(digits?.replace(/\D/g, '')) * (MULTIPLES[suffix] as number);
    if (value >= min && value <= max) return value;
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };
}

export interface LayoutFlags {
  layout?: LayoutPreset;
  epoch?: string;
}

export const layoutOption = () =>
  new Option('--layout <preset>', `snowflake layout: ${LAYOUT_PRESETS.join(', ')}`);
export const epochOption = () => new Option('--epoch <time>', "in place of the layout's own epoch");
export const dbOption = () =>
  new Option('--db <url>', 'sqlite:<path>, mysql://…, postgres://… or mongodb://…');
export const namespaceOption = () =>
  new Option('--namespace <name>', 'the lease namespace').default('default');

export function layoutOf({ layout, epoch }: LayoutFlags): SnowflakeLayout {
  const preset = resolveLayout(layout);
  return epoch === undefined ? preset : resolveLayout({ ...preset, epoch });
}

export async function withStore(url: string, use: (store: KeyStore) => Promise<void>): Promise<void> {
  const { store, close } = await openStore(parseDatabaseUrl(url));
  await use(store).finally(close);
}

/** Opening a mistyped path would make an empty database there, and find nothing in it. */
export function requireExistingDatabase(command: Command): void {
  const { kind, location } = parseDatabaseUrl(command.opts<{ db: string }>().db);
  if (kind === 'sqlite' && !existsSync(location))
    throw invalidOption('The path in --db', location, 'an existing database');
}

export interface WorkerFlags extends LayoutFlags {
  namespace: string;
  worker?: number;
}

/** For the commands that make the database a worker. */
export function addWorkerOptions(command: Command): Command {
  return command
    .addOption(namespaceOption())
    .addOption(layoutOption())
    .addOption(epochOption())
    .option(
      '--worker <id>',
      "the database's worker id, if some are set by hand; default: a free one",
      wholeNumber(0, 2 ** 20 - 1),
    );
}

export function workerRequestOf(flags: WorkerFlags, schema?: string): WorkerRequest {
  return {
    namespace: checkName('namespace', flags.namespace),
    layout: layoutSignature(layoutOf(flags)),
    isLayoutChosen: flags.layout !== undefined || flags.epoch !== undefined,
    workerId: flags.worker,
    schema,
  };
}
