// `keyflake migrate`: reads a schema, and prints the script that moves its keys.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Command, Option } from 'commander';
import { parseDatabaseUrl } from '../../adapters/stores/database-url.js';
import { KeyflakeError } from '../../src/errors.js';
import { checkChoice } from '../../src/input/options.js';
import { homeOf, withUnnamedSchema } from '../catalog/catalog.js';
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
import { checkDrizzleMigration, newestDrizzleMigration } from './drizzle.js';
import { mysqlOnline } from './mysql/online.js';
import { notesOf } from './notes.js';
import { postgresOnline } from './online/script.js';
import { postgresUndo } from './online/undo.js';
import { plainScript } from './plain-script.js';
import { type Plan, planMigration, type Request, refuse, STEPS } from './plan.js';
import { asDrizzle, asPrisma, asProgram, asSql, asTypeorm } from './render.js';

interface Flags extends WorkerFlags {
  default?: boolean;
  lastInsertId: boolean;
  db: string;
  table?: string[];
  all?: boolean;
  also?: string[];
  to: string;
  step: string;
  headroom: number;
  online?: boolean;
  undo?: boolean;
  batch: number;
  pause: number;
  typeorm?: string;
  prisma?: string;
  drizzle?: string;
}

const RUNNERS = ['typeorm', 'prisma', 'drizzle'] as const;

export function addMigrate(program: Command): void {
  const command = program
    .command('migrate')
    .description('print the SQL that moves auto-increment keys to keyflake; it changes nothing itself')
    .addOption(dbOption().makeOptionMandatory())
    .option('--table <name...>', 'the tables whose keys move')
    .addOption(new Option('--all', 'every table whose key numbers itself').conflicts('table'))
    .requiredOption('--to <kind>', 'snowflake, which pads a text key, or ticket; with --default, also uuidv7')
    .option('--default', 'have the database give a key to each row that brings none')
    .option('--no-default', 'take that away again')
    .option('--no-last-insert-id', 'MySQL, with --default: you state that no writer reads LAST_INSERT_ID()')
    .option(
      '--also <table.column...>',
      "columns that hold their ids with no foreign key; '*.*user_id' is a pattern",
    )
    .option('--step <step>', 'widen, and later switch, for a rolling deploy', 'all')
    .option(
      '--headroom <count>',
      'tickets: the numbers left to old writers between the steps',
      wholeNumber(1, Number.MAX_SAFE_INTEGER),
      100_000,
    )
    .addOption(new Option('--online', 'widen while the application reads and writes').conflicts([...RUNNERS]))
    .option('--batch <rows>', 'online: the rows of one batch', wholeNumber(1, 1_000_000), 5000)
    .option('--pause <ms>', 'online: the pause after each batch', wholeNumber(0, 60_000), 10)
    .addOption(
      new Option('--undo', 'online: the script that takes back a run before its swap')
        .implies({ online: true })
        .conflicts([...RUNNERS]),
    )
    .addOption(
      new Option('--typeorm <folder>', 'write a TypeORM migration there').conflicts(['prisma', 'drizzle']),
    )
    .addOption(new Option('--prisma <folder>', 'write a Prisma migration there').conflicts('drizzle'))
    .option('--drizzle <folder>', 'rewrite the migration that "drizzle-kit generate" has just made there');
  addWorkerOptions(command)
    .addHelpText(
      'after',
      `
Examples:
  keyflake migrate --db postgres://localhost/shop --table orders --to snowflake > keys.sql
  keyflake migrate --db postgres://localhost/shop --table orders --to snowflake --online > widen.sql`,
    )
    .hook('preAction', requireExistingDatabase)
    .action(migrate);
}

function requestOf(flags: Flags): Request {
  if (!flags.table && !flags.all)
    throw new KeyflakeError('INVALID_OPTION', 'No table is named. Give --table <name>, or --all.');
  return {
    tables: flags.table,
    also: flags.also ?? [],
    to: checkChoice('--to', flags.to.trim().replace(/s$/i, ''), ['snowflake', 'ticket', 'uuidv7']),
    default: flags.default,
    mayReadLastInsertId: flags.lastInsertId,
    step: checkChoice('--step', flags.step, STEPS),
    headroom: flags.headroom,
    isOnline: flags.online === true,
    runner: RUNNERS.find((name) => flags[name] !== undefined),
  };
}

async function migrate(flags: Flags): Promise<void> {
  const { kind, location } = parseDatabaseUrl(flags.db);
  if (kind === 'mongodb')
    throw new KeyflakeError(
      'UNSUPPORTED',
      'MongoDB has no schema to migrate. Set allowMixedIds, and old documents keep their _id.',
    );
  const request = requestOf(flags);
  await withCatalog({ kind, location }, async (read) => {
    // In their own migrations, TypeORM and Drizzle name a schema that was chosen. Prisma never does.
    const isUnnamed = request.runner === 'prisma' || (request.runner && !read.reader.location);
    const catalog = isUnnamed ? await withUnnamedSchema(read) : read;
    const drizzle = flags.drizzle === undefined ? undefined : newestDrizzleMigration(flags.drizzle);
    const plan = planMigration(catalog, { ...request, isSigned: drizzle?.isSigned });
    if (drizzle) checkDrizzleMigration(drizzle, plan);
    await (plan.isOnline ? printOnline(plan, flags) : writeScript(plan, flags, drizzle?.path));
  });
}

const workerOf = ({ catalog }: Plan, flags: Flags) => workerRequestOf(flags, homeOf(catalog));

async function printOnline(plan: Plan, flags: Flags): Promise<void> {
  const { dialect } = plan.catalog.reader;
  if (dialect === 'sqlite')
    refuse(['SQLite has one writer at a time, so nothing can be done online. Leave out --online.']);
  if (plan.to === 'uuidv7') refuse(['A UUID column is not rewritten. Leave out --online.']);
  if (flags.undo) {
    if (dialect === 'mysql')
      refuse(['The script of --online takes itself back: run it with the word "undo".']);
    const undo = postgresUndo(plan);
    return print(asProgram(undo.notes, undo));
  }
  const program = await (dialect === 'mysql'
    ? mysqlOnline(plan, flags)
    : postgresOnline(plan, flags, workerOf(plan, flags)));
  return print(asProgram(notesOf(plan, program.notes), program));
}

async function writeScript(plan: Plan, flags: Flags, drizzlePath?: string): Promise<void> {
  const { dialect } = plan.catalog.reader;
  const script = await plainScript(plan, workerOf(plan, flags));
  // Drizzle's SQLite keys stay as they are.
  const isUnchanged = dialect === 'sqlite' && plan.runner === 'drizzle';
  const notes = isUnchanged || plan.isPadding ? script.notes : notesOf(plan, script.notes);
  const save = (path: string, text: string, flag = 'wx') => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `${text}\n`, { flag });
    return print([...notes, `Wrote ${path}`].join('\n'));
  };

  const now = new Date();
  if (drizzlePath) return save(drizzlePath, asDrizzle(notes, script), 'w');
  if (flags.typeorm !== undefined) {
    const path = join(flags.typeorm, `${now.getTime()}-KeyflakeKeys.ts`);
    return save(path, asTypeorm(notes, script, `KeyflakeKeys${now.getTime()}`));
  }
  if (flags.prisma === undefined) return print(asSql(notes, script));
  const stamp = now.toJSON().replace(/\D/g, '').slice(0, 14);
  const path = join(flags.prisma, `${stamp}_keyflake_keys_${plan.step}`, 'migration.sql');
  return save(path, asPrisma(notes, script, dialect));
}
