// A cure that is a `keyflake migrate` command is tried first, so that doctor never suggests one that would be refused.
import { labelOf } from '../../adapters/catalog/catalog.js';
import { KeyflakeError } from '../../src/errors.js';
import { shellWord } from '../../src/shell-word.js';
import type { Catalog } from '../catalog/catalog.js';
import { postgresOnline } from '../migrate/online/script.js';
import { plainScript } from '../migrate/plain-script.js';
import { planMigration, REFUSED } from '../migrate/plan.js';
import { workerRequestOf } from '../options.js';
import type { Finding, Migration } from './finding.js';

/** Puts the finding's migration into its cure: as a command, after whatever stands in its way. */
export async function withAdvice(catalog: Catalog, { migration, ...finding }: Finding): Promise<Finding> {
  if (!migration) return finding;
  const mayBeOnline = migration.prefersOnline && catalog.reader.dialect === 'postgres';
  if (mayBeOnline && !(await refusalOf(catalog, migration, true)))
    return { ...finding, cure: `${finding.cure}${commandOf(migration)} --online` };
  const refusal = await refusalOf(catalog, migration, false);
  const advice = refusal ? `${refusal} Then: ${commandOf(migration)}` : commandOf(migration);
  return { ...finding, cure: `${finding.cure}${advice}` };
}

function commandOf({ table, to, also }: Migration): string {
  const command = `keyflake migrate --db <url> --table ${shellWord(labelOf(table))} --to ${to}`;
  return also ? `${command} --step widen --also ${shellWord(also)}` : command;
}

/** Writes the script and throws it away. */
async function refusalOf(
  catalog: Catalog,
  migration: Migration,
  isOnline: boolean,
): Promise<string | undefined> {
  const { table, to, also } = migration;
  const worker = workerRequestOf({ namespace: 'default' });
  try {
    const plan = planMigration(catalog, {
      tables: [labelOf(table)],
      to,
      also: also ? [also] : [],
      step: also ? 'widen' : 'all',
      isOnline,
      headroom: 1,
      mayReadLastInsertId: true,
    });
    await (isOnline ? postgresOnline(plan, { batch: 1, pause: 0 }, worker) : plainScript(plan, worker));
    return undefined;
  } catch (error) {
    if (!(error instanceof KeyflakeError)) throw error;
    return error.message.replace(REFUSED, '');
  }
}
