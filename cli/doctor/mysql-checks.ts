// What doctor says of a MySQL or MariaDB server.
import { GROUP_MEMBERS } from '../../adapters/stores/dialects/mysql-identity.js';
import type { Reader } from '../catalog/reader.js';
import type { Finding } from './finding.js';

const subject = 'The database';

/** What replication does to a store on MySQL and MariaDB. */
export async function checkMysql(reader: Reader): Promise<Finding[]> {
  // Each of these is refused by some servers, or to some accounts.
  const ask = <Name extends string>(sql: string) => reader.all<Name>(sql).catch(() => []);
  const holds = async (condition: string) => (await ask(`SELECT 1 FROM DUAL WHERE ${condition}`)).length > 0;
  const findings: Finding[] = [];

  const channels = await ask<'Replica_SQL_Running' | 'Slave_SQL_Running'>('SHOW REPLICA STATUS');
  const isFollowing = channels.some((each) => (each.Replica_SQL_Running ?? each.Slave_SQL_Running) === 'Yes');
  if (isFollowing && (await holds("@@read_only IN ('0', 'OFF')"))) {
    const problem =
      "It takes writes, and also applies another server's. If keyflake's store is written on both, tickets stop, and keys may repeat first.";
    const cure = "Send keyflake's store to one of them, and make the other read-only.";
    findings.push({ severity: 'warning', check: 'two-primaries', subject, problem, cure });
  }

  const hasManyPrimaries = await holds(
    "@@group_replication_group_name <> '' AND NOT @@group_replication_single_primary_mode",
  );
  if (hasManyPrimaries && !(await holds(`EXISTS (SELECT 1 FROM ${GROUP_MEMBERS})`))) {
    const problem =
      'This account cannot see the members of the group. With it, keyflake could not notice a forced quorum, and so gives no keys.';
    const cure = `Grant the application's account SELECT on ${GROUP_MEMBERS}.`;
    findings.push({ severity: 'warning', check: 'unseen-quorum', subject, problem, cure });
  }

  if (await holds('@@wsrep_on')) {
    const problem =
      'If Galera is begun anew from a node that was behind, and is whole again before any process looks, keyflake may not notice.';
    const cure = 'After overriding safe_to_bootstrap, run: keyflake recover --db <url>';
    findings.push({ severity: 'note', check: 'unseen-quorum', subject, problem, cure });
  }
  return findings;
}
