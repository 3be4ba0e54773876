// What doctor says of keyflake's triggers.
import { LANES } from '../../adapters/stores/schema.js';
import type { Reader } from '../catalog/reader.js';
import { ownTriggersIn } from '../migrate/mysql/triggers.js';
import type { Finding } from './finding.js';

const WRITE_AGAIN = 'Run the script of keyflake migrate with --default --no-last-insert-id.';

/** Each holds for a trigger of keyflake's that is in that state. */
const STATES: (Omit<Finding, 'subject'> & { condition: string })[] = [
  {
    condition: `ACTION_STATEMENT LIKE '%${LANES}%'`,
    severity: 'warning',
    check: 'lane-triggers',
    problem:
      'Its triggers use lanes, which can deadlock other tables, and give a replica other keys unless the log has rows.',
    cure: WRITE_AGAIN,
  },
  {
    condition: "@@log_bin AND @@global.binlog_format = 'STATEMENT'",
    severity: 'serious',
    check: 'statement-log',
    problem:
      'It has a trigger that makes keys, and under binlog_format STATEMENT a replica would make others.',
    cure: 'Set binlog_format to ROW or MIXED.',
  },
  {
    condition: "DEFINER NOT IN (SELECT CONCAT(User, '@', Host) FROM mysql.user)",
    severity: 'serious',
    check: 'lost-definer',
    problem: 'The account that made its trigger is gone, so every insert fails.',
    cure: 'Make that account again, or run keyflake migrate with --no-default and then with --default.',
  },
];

/** What keeps the triggers that make keys on MySQL and MariaDB from working. */
export async function checkTriggers(reader: Reader): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const { condition, ...finding } of STATES) {
    // Not every account may list the accounts.
    const tables = await reader
      .all<'name'>(`SELECT DISTINCT EVENT_OBJECT_TABLE AS name ${ownTriggersIn()} AND ${condition}`)
      .catch((error) => (/denied/.test(`${error}`) ? [] : Promise.reject(error)));
    findings.push(...tables.map(({ name }) => ({ ...finding, subject: name })));
  }
  return findings;
}
