// The SQL of PostgreSQL, and how it shows that it has lost writes.
import { detailsOf } from '../../../src/errors.js';
import {
  advanceReturning,
  type Dialect,
  type IdentityRules,
  LOCK_WAIT_SECONDS,
  type SqlFailure,
  type TableName,
  UNFINISHED,
} from './dialect.js';

const FAILURES: Record<string, SqlFailure> = {
  '42P01': 'missing-table',
  '42501': 'denied',
  '3F000': 'denied',
  '25006': 'read-only',
  '0A000': 'unsupported',
  '42883': 'unsupported',
  '55000': 'unsupported',
  '40001': 'contention',
  '40P01': 'contention',
  '55P03': 'contention',
  // Racing CREATE TABLE IF NOT EXISTS statements fail in these three ways.
  '23505': 'contention',
  '42710': 'contention',
  '42P07': 'contention',
};

/** Matches quoted names and strings too, so that a mark inside one is passed over. */
export const outsideQuotes = (mark: string) => new RegExp(`"[^"]*"|'[^']*'|(${mark})`, 'g');

export const postgresLiteral = (text: string) => `E'${text.replace(/['\\]/g, '$&$&')}'`;

export function dollarQuoted(text: string, label = 'keyflake'): string {
  let tag = `$${label}$`;
  while (text.includes(tag)) tag = `${tag.slice(0, -1)}_$`;
  return `${tag} ${text} ${tag}`;
}

export const doBlock = (body: string) => `DO ${dollarQuoted(body)}`;

/** A restore makes the table anew, and gives it its primary key last. */
const tableIdentity = ({ quoted }: TableName) =>
  `(SELECT CASE WHEN relhasindex OR relkind <> 'r' THEN CAST(oid AS TEXT) ELSE '${UNFINISHED}' END
    FROM pg_class WHERE oid = to_regclass(${postgresLiteral(quoted)}))`;

const IDENTITY: IdentityRules = {
  facts: ({ leases, counters }) => ({
    system: '(SELECT system_identifier FROM pg_control_system())',
    timeline: 'CASE WHEN NOT pg_is_in_recovery() THEN LEFT(pg_walfile_name(pg_current_wal_lsn()), 8) END',
    // Neon's own timeline is always 1.
    neon: "current_setting('neon.timeline_id', true)",
    // These two have a start time for each node, and lose nothing between them.
    started: `CASE WHEN version() !~ 'CockroachDB|-YB-'
      THEN CAST(EXTRACT(EPOCH FROM pg_postmaster_start_time()) * 1000 AS BIGINT) END`,
    leases: tableIdentity(leases),
    counters: tableIdentity(counters),
  }),
  details: () => ({
    aurora: "to_regproc('aurora_version')",
    subscribed: '(SELECT 1 FROM pg_subscription_rel LIMIT 1)',
    // Crash recovery resets the statistics, and a clean restart keeps them.
    lastCrash: '(SELECT CAST(EXTRACT(EPOCH FROM stats_reset) * 1000 AS BIGINT) FROM pg_stat_archiver)',
  }),
  interpret({ system, timeline, neon, started, leases, counters, aurora, subscribed, lastCrash }) {
    // Where no timeline would change with a promotion, a restart cannot be told from one.
    const showsPromotion = (recorded: URLSearchParams) => !aurora && timeline === recorded.get('timeline');
    return {
      parts: { system, timeline, neon, started, leases, counters },
      isHarmless: (part, recorded) => part === 'started' && showsPromotion(recorded),
      isCopy: subscribed !== undefined,
      // Neon starts its servers afresh all day, and shows a restore by its timeline.
      run: started === undefined || neon ? undefined : { started, lastCrash },
    };
  },
};

export const POSTGRES: Dialect = {
  name: 'postgres',
  title: 'PostgreSQL',
  identifierQuote: '"',
  nameType: 'TEXT',
  textType: 'TEXT',
  tableOptions: '',
  integerCast: 'BIGINT',
  textCast: 'TEXT',
  now: 'CAST(FLOOR(EXTRACT(EPOCH FROM clock_timestamp()) * 1000) AS BIGINT)',
  greatest: 'GREATEST',
  skipDuplicate: 'ON CONFLICT DO NOTHING',
  lockDuplicate: 'ON CONFLICT (name) DO UPDATE SET name = excluded.name',
  fromNothing: '',
  onPrimary: '',
  // Both last only to the end of the statement, so nothing is left on a pooler's connection.
  writeSettings: `set_config('synchronous_commit', 'on', true) || set_config('lock_timeout', '${LOCK_WAIT_SECONDS}s', true) <> ''`,
  isRestoring:
    "EXISTS (SELECT 1 FROM pg_stat_activity WHERE application_name = 'pg_restore' AND datname = current_database())",
  identity: IDENTITY,
  concat: (texts) => texts.join(' || '),
  advance: advanceReturning,
  withPlaceholders(sql) {
    let position = 0;
    return sql.replace(outsideQuotes('\\?'), (match, mark) => (mark ? `$${++position}` : match));
  },
  classify: (error) => FAILURES[`${detailsOf(error).code}`],
};
