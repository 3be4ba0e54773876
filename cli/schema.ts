// `keyflake schema`: prints the SQL of keyflake's tables and functions.
import type { Command } from 'commander';
import { parseDatabaseUrl } from '../adapters/stores/database-url.js';
import type { SqlDialect } from '../adapters/stores/dialects/dialect.js';
import { dialectNamed, SQL_DIALECTS } from '../adapters/stores/dialects/index.js';
import { schemaInUrl } from '../adapters/stores/open.js';
import { makeStore, shutOutApiRoles } from '../adapters/stores/postgres-schema.js';
import { tableDefinitions } from '../adapters/stores/schema.js';
import { mysqlRemoval, mysqlWorker } from '../adapters/stores/sql-keys/mysql.js';
import { postgresFunctions, postgresRemoval } from '../adapters/stores/sql-keys/postgres.js';
import { storeSchema } from '../adapters/stores/store-schema.js';
import { KeyflakeError } from '../src/errors.js';
import { addWorkerOptions, type WorkerFlags, workerRequestOf } from './options.js';
import { print } from './output.js';

interface Flags extends WorkerFlags {
  db?: string;
  schema?: string;
  gapless?: boolean;
  functions?: boolean;
  remove?: boolean;
}

export function addSchema(program: Command): void {
  const command = program
    .command('schema')
    .description('print the DDL of the lease and counter tables, or of the functions that make keys in SQL')
    .argument('[dialect]', `${SQL_DIALECTS.join(', ')}; default: each in turn`)
    .option('--db <url>', 'take the dialect from a URL; nothing is connected to')
    .option(
      '--schema <name>',
      'the PostgreSQL schema of the tables; default: where their first use would make them',
    )
    .option('--gapless', 'also the table of gapless tickets')
    .option('--functions', 'what lets the database make keys itself')
    .option('--remove', 'what takes those functions away again');
  addWorkerOptions(command)
    .addHelpText('after', '\nExample:\n  keyflake schema postgres | psql shop')
    .action(async (typed: string | undefined, flags: Flags) => {
      const named =
        typed?.trim().toLowerCase() ?? (flags.db === undefined ? undefined : parseDatabaseUrl(flags.db).kind);
      if (flags.functions || flags.remove) return printScript(...functionsOf(named, flags));
      if (named === 'mongodb')
        return print('-- MongoDB needs no schema: its collections are made on first use.');
      for (const dialect of named === undefined ? SQL_DIALECTS : [dialectNamed(named).name])
        await printScript(dialect, tablesOf(dialect, flags));
    });
}

const printScript = (dialect: SqlDialect, statements: string[]) =>
  print(`-- ${dialect}\n${statements.join(';\n')};\n`);

function tablesOf(dialect: SqlDialect, { db, schema, gapless }: Flags): string[] {
  if (dialect !== 'postgres' || schema) return storeSchema(dialect, { schema, gapless });
  const home = db && schemaInUrl(db);
  return [makeStore({ home }), ...(gapless ? gaplessTableOf(dialect, home) : [])];
}

function gaplessTableOf(dialect: SqlDialect, schema: string | undefined): string[] {
  const { gapless } = tableDefinitions(dialectNamed(dialect), schema);
  return dialect === 'postgres' ? [gapless.ddl, shutOutApiRoles([gapless])] : [gapless.ddl];
}

function functionsOf(named: string | undefined, flags: Flags): [SqlDialect, string[]] {
  const dialect = named === undefined || named === 'mongodb' ? undefined : dialectNamed(named).name;
  if (dialect !== 'postgres' && dialect !== 'mysql') {
    throw new KeyflakeError(
      'UNSUPPORTED',
      'Only PostgreSQL, MySQL and MariaDB can make keys themselves; SQLite and MongoDB cannot. Name postgres or mysql.',
    );
  }
  const schema = dialect === 'postgres' ? (flags.schema ?? (flags.db && schemaInUrl(flags.db))) : undefined;
  if (flags.remove) return [dialect, dialect === 'postgres' ? postgresRemoval(schema) : mysqlRemoval()];
  const request = { ...workerRequestOf(flags, schema), holdsStore: flags.schema !== undefined };
  const gapless = flags.gapless ? gaplessTableOf(dialect, schema) : [];
  return [
    dialect,
    [...gapless, ...(dialect === 'postgres' ? postgresFunctions(request) : mysqlWorker(request))],
  ];
}
