// `keyflake doctor`: what a database's keys need.
import type { Command } from 'commander';
import { parseDatabaseUrl } from '../../adapters/stores/database-url.js';
import { withCatalog } from '../catalog/read.js';
import { dbOption, requireExistingDatabase } from '../options.js';
import { print } from '../output.js';
import { SEVERITIES } from './finding.js';
import { examineMongodb } from './mongodb.js';
import { examineSql } from './sql.js';

/** Not 1, which is for a command that could not run. */
const SERIOUS_EXIT_CODE = 2;

const LEFT_TO_CHANCE = `No check can see these. After one, run "keyflake recover", if you can before processes start:
  - a data-only restore, a file copied over the store, or a disk snapshot of a PostgreSQL that was stopped;
  - one backup restored twice, or three failovers in a row;
  - an old primary that took writes for more than a minute after a switch.`;

export function addDoctor(program: Command): void {
  program
    .command('doctor')
    .description("say what a database's keys need, worst first; it only reads")
    .addOption(dbOption().makeOptionMandatory())
    .option('--json', 'a JSON array')
    .addHelpText(
      'after',
      '\nThe exit code is 2 if a finding is serious.\n\nExample:\n  keyflake doctor --db postgres://localhost/shop',
    )
    .hook('preAction', requireExistingDatabase)
    .action(async (flags: { db: string; json?: boolean }) => {
      const { kind, location } = parseDatabaseUrl(flags.db);
      const { findings, hasStore, tables } = await (kind === 'mongodb'
        ? examineMongodb(location)
        : withCatalog({ kind, location }, examineSql));
      findings.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
      if (findings[0]?.severity === 'serious') process.exitCode = SERIOUS_EXIT_CODE;
      if (flags.json) return print(JSON.stringify(findings));
      const lines = findings.map(
        ({ severity, subject, problem, cure }) =>
          `${severity.toUpperCase()} ${subject}\n  ${problem}\n  Cure: ${cure}`,
      );
      await print(lines.join('\n\n') || 'Nothing to mend.');
      await print(
        `\nChecked: the keys of ${tables} ${kind === 'mongodb' ? 'collections' : 'tables'}, the server's settings${hasStore ? ", and keyflake's store" : ''}.`,
      );
      if (hasStore) await print(`\n${LEFT_TO_CHANCE}`);
    });
}
