// How a MySQL or MariaDB server shows that it has lost writes.
import { KeyflakeError } from '../../../src/errors.js';
import type { Membership } from '../../../src/store/key-store.js';
import type { Facts, IdentityRules, TableName } from './dialect.js';

// MariaDB skips a comment that begins with !50700, and MySQL one that begins with M!.
const STATUS = '/*!50700 performance_schema.global_status */ /*M! information_schema.GLOBAL_STATUS */';
export const GROUP_MEMBERS = 'performance_schema.replication_group_member_stats';
/** Nodes make a table at slightly different times, by clocks of their own. */
const DATE_SLACK_MS = 2000;

/** A restore makes the table anew. MariaDB gives the date of a file, which chmod changes too. */
const dateOf = ({ bare }: TableName) =>
  `(SELECT FLOOR(UNIX_TIMESTAMP(CREATE_TIME)) FROM information_schema.TABLES
    WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = '${bare}')`;

/** Only on MariaDB, and only with the PROCESS privilege. */
const innodbIdOf = ({ bare }: TableName) =>
  `(SELECT TABLE_ID FROM information_schema.INNODB_SYS_TABLES WHERE NAME = CONCAT(DATABASE(), '/${bare}'))`;

const GROUP_FACTS: Facts = {
  group: "NULLIF(@@group_replication_group_name, '')",
  hasOnePrimary: 'NULLIF(@@group_replication_single_primary_mode, 0)',
  // The view's generation and number, and the count of members. Outside the group, the view is empty.
  members: `CASE WHEN @@group_replication_group_name <> ''
    THEN (SELECT CONCAT(COALESCE(MAX(VIEW_ID), ''), ':', COUNT(*)) FROM ${GROUP_MEMBERS}) END`,
};

const GALERA_FACTS: Facts = {
  galera: `CASE WHEN @@wsrep_on THEN (
    SELECT GROUP_CONCAT(VARIABLE_VALUE ORDER BY VARIABLE_NAME SEPARATOR ':') FROM ${STATUS}
    WHERE VARIABLE_NAME IN ('wsrep_cluster_conf_id', 'wsrep_cluster_size', 'wsrep_cluster_state_uuid')) END`,
};

export const MYSQL_IDENTITY: IdentityRules = {
  survey: `SHOW VARIABLES WHERE Variable_name IN
    ('version', 'log_bin', 'binlog_format', 'group_replication_group_name', 'wsrep_on')`,

  replaysStatements: (settings) => settings.log_bin === 'ON' && settings.binlog_format === 'STATEMENT',

  facts: ({ leases, counters }, settings) => ({
    server: '/*!50700 @@server_uuid */ /*M! @@server_id */',
    // These bits of UUID_SHORT() are the second of the server's start. Its status variables cost far more to read.
    run: '(UUID_SHORT() >> 24) & 4294967295',
    leases: dateOf(leases),
    counters: dateOf(counters),
    ...('group_replication_group_name' in settings && GROUP_FACTS),
    ...('wsrep_on' in settings && GALERA_FACTS),
  }),

  details({ leases, counters }, { version = '' }): Facts {
    if (!version.includes('MariaDB')) return {};
    return {
      leasesId: innodbIdOf(leases),
      countersId: innodbIdOf(counters),
      started:
        "(SELECT UNIX_TIMESTAMP() - VARIABLE_VALUE FROM information_schema.GLOBAL_STATUS WHERE VARIABLE_NAME = 'UPTIME')",
    };
  },

  interpret(facts) {
    const { server, leases, counters, leasesId, countersId } = facts;
    const { name = 'none', isOneStore, ...cluster } = clusterOf(facts);
    if (!isOneStore) {
      return {
        ...cluster,
        parts: { server, cluster: name, leases, counters, leasesId, countersId },
        run: facts.run === undefined ? undefined : { started: facts.run },
        isHarmless: (part, recorded) => isSameTable(facts, part, recorded),
      };
    }
    // Each node has its own dates. But only a restored table is newer than the note in it.
    const isHarmless = (part: string, _: URLSearchParams, recordedAt: number) =>
      part !== 'cluster' && Number(facts[part]) * 1000 <= recordedAt + DATE_SLACK_MS;
    return { ...cluster, parts: { cluster: name, leases, counters }, isHarmless };
  },
};

interface Cluster {
  name?: string;
  /** Whether a move from one of its nodes to another is known to lose nothing. */
  isOneStore?: boolean;
  membership?: Membership;
}

function clusterOf({ galera, group, members, hasOnePrimary }: Partial<Facts>): Cluster {
  const [view, size, uuid] = galera?.split(':') ?? [];
  if (uuid) return { name: uuid, isOneStore: true, membership: membershipOf('', view, size) };
  if (!group) return {};
  if (members?.startsWith(':')) return { name: group, membership: membershipOf('none', '0', '1') };
  if (members) return { name: group, isOneStore: true, membership: membershipOf(...members.split(':')) };
  // With one primary, a change of server can be taken for a loss, at the cost of a gap.
  if (hasOnePrimary) return { name: group };
  throw new KeyflakeError(
    'STORE_DENIED',
    `This account cannot see the members of its replication group, so a forced quorum would go unnoticed, and repeat keys. Grant it SELECT on ${GROUP_MEMBERS}.`,
  );
}

function membershipOf(generation = '', view?: string, size?: string): Membership {
  return { generation, view: Number(view), size: Number(size) };
}

/** A dump gives a table a new id, and files are restored only while the server is down. */
function isSameTable(facts: Partial<Facts>, part: string, recorded: URLSearchParams): boolean {
  const id = facts[`${part}Id`];
  return id === recorded.get(`${part}Id`) && Number(facts[part]) > Number(facts.started);
}
