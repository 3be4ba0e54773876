import type { Command } from 'commander';
import { parseDatabaseUrl } from '../adapters/stores/database-url.js';
import { dialectNamed, SQL_DIALECTS } from '../adapters/stores/dialects/index.js';
import { storeSchema } from '../adapters/stores/schema.js';
import { print } from './output.js';

export function addSchema(program: Command): void {
  program
    .command('schema')
    .description('print the DDL of the lease and counter tables')
    .argument('[dialect]', `${SQL_DIALECTS.join(', ')}; default: each in turn`)
    .option('--db <url>', 'take the dialect from a URL; nothing is connected to')
    .option('--schema <name>', 'the PostgreSQL schema of the tables')
    .option('--gapless', 'also the table of gapless tickets')
    .addHelpText('after', '\nExample:\n  keyflake schema postgres | psql shop')
    .action(
      async (
        typed: string | undefined,
        { db, ...options }: { db?: string; schema?: string; gapless?: boolean },
      ) => {
        const named =
          typed?.trim().toLowerCase() ?? (db === undefined ? undefined : parseDatabaseUrl(db).kind);
        if (named === 'mongodb')
          return print('-- MongoDB needs no schema: its collections are made on first use.');
        for (const dialect of named === undefined ? SQL_DIALECTS : [dialectNamed(named).name]) {
          const statements = storeSchema(dialect, options);
          await print(`-- ${dialect}\n${statements.join(';\n')};\n`);
        }
      },
    );
}
