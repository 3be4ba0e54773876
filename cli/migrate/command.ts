import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Command, Option } from 'commander';
import { parseDatabaseUrl } from '../../adapters/stores/database-url.js';
import { KeyflakeError } from '../../src/errors.js';
import { checkChoice } from '../../src/input/options.js';
import { withCatalog } from '../catalog/read.js';
import {
  addWorkerOptions,
  dbOption,
  requireExistingDatabase,
  type WorkerFlags,
  wholeNumber,
  workerRequestOf,
} from '../options.js';
import { print } from '../output.js';
import { withDefaults } from './defaults.js';
import { mysqlScript } from './mysql.js';
import { planMigration, STEPS } from './plan.js';
import { postgresScript } from './postgres.js';
import { asSql, asTypeorm, notesOf } from './render.js';
import { sqliteScript } from './sqlite.js';

interface Flags extends WorkerFlags {
  default?: boolean;
  db: string;
  table: string[];
  also?: string[];
  to: string;
  step: string;
  headroom: number;
  typeorm?: string;
  prisma?: string;
}

const SCRIPTS = { mysql: mysqlScript, postgres: postgresScript, sqlite: sqliteScript };

export function addMigrate(program: Command): void {
  const command = program
    .command('migrate')
    .description('print the SQL that moves auto-increment keys to keyflake; it changes nothing itself')
    .addOption(dbOption().makeOptionMandatory())
    .requiredOption('--table <name...>', 'the tables whose keys move')
    .requiredOption('--to <kind>', 'snowflake or ticket; with --default, also uuidv7')
    .option('--default', 'have the database give a key to each row that brings none')
    .option('--no-default', 'take that away again')
    .option('--also <table.column...>', 'columns that hold their ids with no foreign key')
    .option('--step <step>', 'widen, and later switch, for a rolling deploy', 'all')
    .option(
      '--headroom <count>',
      'tickets: the numbers left to old writers between the steps',
      wholeNumber(1, Number.MAX_SAFE_INTEGER),
      100_000,
    )
    .addOption(new Option('--typeorm <folder>', 'write a TypeORM migration there').conflicts('prisma'))
    .option('--prisma <folder>', 'write a Prisma migration there');
  addWorkerOptions(command)
    .addHelpText(
      'after',
      '\nExample:\n  keyflake migrate --db postgres://localhost/shop --table orders --to snowflake > keys.sql',
    )
    .hook('preAction', requireExistingDatabase)
    .action(migrate);
}

async function migrate(flags: Flags): Promise<void> {
  const { kind, location } = parseDatabaseUrl(flags.db);
  if (kind === 'mongodb')
    throw new KeyflakeError(
      'UNSUPPORTED',
      'MongoDB has no schema to migrate. Set allowMixedIds, and old documents keep their _id.',
    );
  const to = checkChoice('--to', flags.to.trim().replace(/s$/i, ''), ['snowflake', 'ticket', 'uuidv7']);
  const request = {
    tables: flags.table,
    also: flags.also ?? [],
    to,
    default: flags.default,
    step: checkChoice('--step', flags.step, STEPS),
    headroom: flags.headroom,
  };
  const { notes, script } = await withCatalog({ kind, location }, async (catalog) => {
    const plan = planMigration(catalog, request);
    const script = await withDefaults(
      plan,
      await SCRIPTS[kind](plan),
      workerRequestOf(flags, kind === 'postgres' ? catalog.reader.place : undefined),
    );
    return { notes: notesOf(plan, script), script };
  });

  const now = new Date();
  if (flags.typeorm !== undefined)
    return save(
      join(flags.typeorm, `${now.getTime()}-KeyflakeKeys.ts`),
      asTypeorm(notes, script, `KeyflakeKeys${now.getTime()}`),
      notes,
    );
  if (flags.prisma === undefined) return print(asSql(notes, script));
  const stamp = now.toJSON().replace(/\D/g, '').slice(0, 14);
  return save(
    join(flags.prisma, `${stamp}_keyflake_keys_${request.step}`, 'migration.sql'),
    asSql(notes, script),
    notes,
  );
}

function save(path: string, text: string, notes: string[]): Promise<void> {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `${text}\n`, { flag: 'wx' });
  return print([...notes, `Wrote ${path}`].join('\n'));
}
