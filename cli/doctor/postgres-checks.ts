// What doctor says of a PostgreSQL server.
import { POSTGRES, postgresLiteral } from '../../adapters/stores/dialects/postgres.js';
import { API_ROLES } from '../../adapters/stores/postgres-schema.js';
import { COUNTERS, GAPLESS, LEASES, tableDefinitions } from '../../adapters/stores/schema.js';
import type { Reader } from '../catalog/reader.js';
import { EQUAL } from '../migrate/online/shadows.js';
import type { Finding } from './finding.js';

const OURS = `('${LEASES}', '${COUNTERS}', '${GAPLESS}')`;

/** What replication, grants and managed services do to a store on PostgreSQL. */
export async function checkPostgres(reader: Reader, hasStore: boolean): Promise<Finding[]> {
  const findings = await checkPublications(reader, hasStore);
  findings.push(...(await checkHalfDone(reader)), ...(await checkFunctions(reader)));
  if (hasStore)
    findings.push(
      ...(await checkSubscriptions(reader)),
      ...(await checkGrants(reader)),
      ...(await checkTimeline(reader)),
    );
  return findings;
}

async function checkPublications(reader: Reader, hasStore: boolean): Promise<Finding[]> {
  const publications = await reader.all<'name' | 'takes_all' | 'lacks_ours' | 'is_stalled'>(
    `SELECT pubname AS name, puballtables AS takes_all,
       EXISTS (SELECT 1 FROM pg_tables WHERE tablename IN ${OURS} AND (schemaname, tablename) NOT IN
         (SELECT schemaname, tablename FROM pg_publication_tables t WHERE t.pubname = p.pubname)) AS lacks_ours,
       EXISTS (SELECT 1 FROM pg_replication_slots WHERE database = current_database() AND NOT active) AS is_stalled
     FROM pg_publication p
     WHERE puballtables OR pubname IN (SELECT pubname FROM pg_publication_tables)`,
  );
  return publications.flatMap(({ name, takes_all, lacks_ours, is_stalled }): Finding[] => {
    const subject = `Publication "${name}"`;
    if (lacks_ours === '1') {
      const problem = `It leaves out keyflake's tables. If the application moves to a subscriber, keys that running processes hold may be handed out again.`;
      const cure = `Before such a move, make the tables there, add them to the publication, and refresh the subscription.`;
      return [{ severity: 'warning', check: 'unpublished-store', subject, problem, cure }];
    }
    if (takes_all !== '1') return [];
    const problem = `It takes keyflake's tables${hasStore ? '' : ' once they are made'}, and a subscriber that lacks them stops replicating.`;
    const cure =
      'Run the output of "keyflake schema postgres" on each subscriber, and refresh its subscription.';
    const severity = hasStore && is_stalled !== '1' ? 'note' : 'warning';
    return [{ severity, check: 'published-store', subject, problem, cure }];
  });
}

/** The first copy of a table fails, again and again, on rows that the subscriber has already. */
async function checkSubscriptions(reader: Reader): Promise<Finding[]> {
  const uncopied = await reader.all<'name'>(
    `SELECT srrelid::regclass AS name FROM pg_subscription_rel JOIN pg_class ON oid = srrelid
     WHERE relname IN ${OURS} AND srsubstate NOT IN ('s', 'r') AND pg_relation_size(srrelid) > 0`,
  );
  return uncopied.map(({ name }) => ({
    severity: 'serious',
    check: 'uncopied-store',
    subject: name,
    problem: "This subscriber has rows of its own in it, so it cannot copy the publisher's.",
    cure: `TRUNCATE ${name}. When the subscriber takes over, run the output of "keyflake schema postgres --functions" if it needs them.`,
  }));
}

async function checkGrants(reader: Reader): Promise<Finding[]> {
  const open = await reader.all<'name' | 'roles'>(
    `SELECT format('%I.%I', schemaname, tablename) AS name, string_agg(rolname, ', ' ORDER BY rolname) AS roles
     FROM pg_tables, pg_roles
     WHERE tablename IN ${OURS} AND NOT rowsecurity AND rolname IN (${API_ROLES.map(postgresLiteral)})
       AND has_table_privilege(rolname, format('%I.%I', schemaname, tablename), 'UPDATE, DELETE')
     GROUP BY 1 ORDER BY 1`,
  );
  return open.map(({ name, roles }) => ({
    severity: 'serious',
    check: 'open-store',
    subject: name,
    problem: `Callers of the database's HTTP API (${roles}) may change or delete its rows, and so make keys repeat.`,
    cure: `REVOKE ALL ON ${name} FROM PUBLIC, ${roles}`,
  }));
}

async function checkTimeline(reader: Reader): Promise<Finding[]> {
  const { timeline } = POSTGRES.identity.facts(tableDefinitions(POSTGRES), {});
  const isShown = await reader.all(`SELECT ${timeline} WHERE to_regproc('aurora_version') IS NULL`).then(
    (rows) => rows.length > 0,
    () => false,
  );
  if (isShown) return [];
  const problem =
    'It shows this account no timeline, so keyflake takes every restart for a failover. That costs a gap in the tickets.';
  const cure = "None is needed. A ticket's jump option sets the size of the gap.";
  return [{ severity: 'note', check: 'hidden-timeline', subject: 'The database', problem, cure }];
}

async function checkHalfDone(reader: Reader): Promise<Finding[]> {
  const tables = await reader.all<'name'>(
    `SELECT conrelid::regclass AS name FROM pg_constraint WHERE conname = '${EQUAL}' AND coninhcount = 0`,
  );
  return tables.map(({ name }) => ({
    severity: 'warning',
    check: 'half-done-run',
    subject: name,
    problem:
      'An online run has begun on it, and has not swapped. Each write fills its extra columns meanwhile.',
    cure: 'Unless it is still running, run its file again, or the script that its command prints with --undo.',
  }));
}

/** The sequences of each keyflake_snowflake(). */
async function checkFunctions(reader: Reader): Promise<Finding[]> {
  const functions = await reader.all<'name' | 'cache' | 'sees_crashes'>(
    `WITH sequences AS (SELECT format('%I.%I', schemaname, sequencename) AS name, cache_size FROM pg_sequences)
     SELECT oid::regprocedure AS name, (SELECT cache_size FROM sequences WHERE name = state || '_count') AS cache,
       EXISTS (SELECT FROM sequences WHERE name = state || '_running') AS sees_crashes
     FROM (SELECT oid, obj_description(oid, 'pg_proc')::json->>'state' AS state FROM pg_proc WHERE proname = 'keyflake_snowflake') AS made
     WHERE state IS NOT NULL`,
  );
  return functions.flatMap(({ name: subject, cache, sees_crashes }): Finding[] => {
    const [check, cure] = ['unsound-function', 'Run the output of "keyflake schema postgres --functions".'];
    if (!cache)
      return [{ severity: 'serious', check, subject, problem: 'Its sequences are gone, so it fails.', cure }];
    if (cache !== '1')
      return [
        {
          severity: 'serious',
          check,
          subject,
          problem: 'Its sequence is cached, so it can repeat ids.',
          cure: 'Give the sequence that ends in _count CACHE 1.',
        },
      ];
    const problem = 'It does not notice the crash of a backend, after which uncommitted ids can come again.';
    return sees_crashes === '1' ? [] : [{ severity: 'warning', check, subject, problem, cure }];
  });
}
