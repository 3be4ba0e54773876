import Database from 'better-sqlite3';
import { expect } from 'vitest';
import { sql } from '../support/databases.js';
import { keyflake, start } from '../support/helpers.js';
import { mysqlScript } from '../support/statement.js';

/** Runs many statements on one connection, as the database's own client would. Double quotes are names. */
export async function runScript(url, script, { ansi = false } = {}) {
  if (url.startsWith('postgres')) return void (await sql(url, script));
  if (url.startsWith('sqlite:')) {
    const db = new Database(url.slice('sqlite:'.length));
    try {
      db.exec(script);
    } finally {
      db.close();
    }
    return;
  }
  await mysqlScript(url, ansi ? script.replaceAll('"', '`') : script);
}

export const run = (url, script) => runScript(url, script, { ansi: true });
export const rows = (url, query) => sql(url, url.startsWith('mysql') ? query.replaceAll('"', '`') : query);

export async function migration(url, ...args) {
  const { code, stdout, stderr } = await keyflake(['migrate', '--db', url, ...args]);
  expect(code, stderr).toBe(0);
  return stdout;
}

export const autoKey = (kind) =>
  ({ sqlite: 'INTEGER PRIMARY KEY AUTOINCREMENT', postgres: 'SERIAL PRIMARY KEY' })[kind] ??
  'INT AUTO_INCREMENT PRIMARY KEY';

/** The message of a command that has to refuse, and print no script. */
export async function refusal(url, ...args) {
  const { code, stdout, stderr } = await keyflake(['migrate', '--db', url, '--to', 'snowflake', ...args]);
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  return stderr;
}

export const startPsql = (url, script) => start('psql', ['-X', url, '-f', '-'], { input: script });

export async function psql(url, script) {
  const { code, stdout, stderr } = await startPsql(url, script).done;
  expect(code, stderr).toBe(0);
  return stdout + stderr;
}

/** All that PostgreSQL knows of a schema, but for the order of columns, and its own copies of a foreign key for each partition. */
export async function postgresFacts(url) {
  const own = "relnamespace::regnamespace::text !~ '^(pg_|information_schema)'";
  const ofOwn = (column) => `${column} IN (SELECT oid FROM pg_class WHERE ${own})`;
  const acl =
    "ARRAY(SELECT unnest(COALESCE(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::\"char\", relowner)))::text ORDER BY 1)";
  const facts = await sql(
    url,
    `SELECT concat_ws(' ', oid::regclass, relkind, relreplident, reloptions, relowner::regrole, ${acl}, obj_description(oid), pg_get_viewdef(oid)) AS fact FROM pg_class WHERE ${own}
     UNION ALL SELECT concat_ws(' ', attrelid::regclass, attname, atttypid::regtype, attnotnull, attidentity, attacl, attoptions, attstattarget,
         pg_get_expr(adbin, adrelid), col_description(attrelid, attnum), pg_get_serial_sequence(attrelid::regclass::text, attname))
       FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum JOIN pg_class c ON c.oid = attrelid AND relkind NOT IN ('i', 'I')
       WHERE attnum > 0 AND NOT attisdropped AND ${own}
     UNION ALL SELECT concat_ws(' ', pg_get_indexdef(indexrelid), indisvalid, indisreplident, indisclustered, ARRAY(SELECT attstattarget FROM pg_attribute WHERE attrelid = indexrelid ORDER BY attnum), (SELECT inhparent::regclass FROM pg_inherits WHERE inhrelid = indexrelid))
       FROM pg_index WHERE ${ofOwn('indrelid')}
     UNION ALL SELECT concat_ws(' ', conrelid::regclass, conname, pg_get_constraintdef(oid), conparentid = 0, obj_description(oid)) FROM pg_constraint k WHERE ${ofOwn('conrelid')}
       AND NOT EXISTS (SELECT FROM pg_constraint WHERE oid = k.conparentid AND conrelid = k.conrelid)
     UNION ALL SELECT concat_ws(' ', pg_get_triggerdef(oid), tgenabled) FROM pg_trigger WHERE NOT tgisinternal
     UNION ALL SELECT concat_ws(' ', tablename, policyname, qual, with_check) FROM pg_policies
     UNION ALL SELECT concat_ws(' ', stxname, stxrelid::regclass, stxkind) FROM pg_statistic_ext
     UNION ALL SELECT concat_ws(' ', sequencename, data_type, increment_by, max_value, last_value) FROM pg_sequences
     UNION ALL SELECT oid::regprocedure::text FROM pg_proc WHERE proname ~ '^keyflake'`,
  );
  return facts.map(({ fact }) => fact).sort();
}
