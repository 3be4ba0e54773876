// Keys with `inDatabase`, which both an adapter and the table's default make.
import { KeyflakeError, reasonOf } from '../../../src/errors.js';
import { callStore } from '../../../src/store/call-store.js';
import type { TableAccess } from '../../catalog/table-access.js';
import { literal, type SqlSession } from '../../sql/session.js';
import { quote } from '../../stores/dialects/index.js';
import { LEASES } from '../../stores/schema.js';
import { NEVER } from '../../stores/sql-keys/worker.js';
import type { KeyField } from '../declare/field.js';
import type { ClientStore } from './client-store.js';
import type { KeySource } from './source.js';

/** The source of a key that the database makes too. It gives none until the two are known to keep apart. */
export function besideDatabase(
  source: KeySource,
  field: KeyField,
  clientStore: ClientStore,
  namespace = 'default',
): KeySource {
  let isChecked = false;

  async function check({ sql }: TableAccess): Promise<void> {
    if (!sql || sql.dialect === 'sqlite')
      throw refusal(field, 'SQLite and MongoDB cannot make keys. Leave it out');
    if (field.spec.kind === 'snowflake') await checkStore(sql);
    isChecked = true;
  }

  async function checkStore(sql: SqlSession): Promise<void> {
    const tokens = await tokensOfDefault(sql, field);
    if (tokens.length === 0) return;
    const link = await clientStore.link();
    const { leases } = await callStore(link, (call) => link.store.readLeases(namespace, call));
    if (leases.some(({ token }) => tokens.includes(token))) return;
    throw refusal(
      field,
      `its default has no worker id in namespace "${namespace}" of this client's store, so their keys could meet. Use the store in the table's own database, and the default's namespace`,
    );
  }

  return {
    async take(request) {
      if (!isChecked) await check(request.access);
      return source.take(request);
    },
    tryTake: (count) => (isChecked ? source.tryTake?.(count) : undefined),
    async prepare(access, isForTransaction) {
      if (!isChecked) await check(access);
      await source.prepare?.(access, isForTransaction);
    },
  };
}

/** For a statement that leaves the key to the database, which might otherwise store null or 0. */
export async function requireDefault(field: KeyField, access: TableAccess): Promise<void> {
  const { sql } = access;
  const column = await access.readColumn(field.facts);
  if (!column) return;
  if (sql?.dialect === 'mysql' ? await mayHaveTrigger(sql, field) : column.hasDefault || column.isAuto)
    return;
  throw new KeyflakeError(
    'UNSAFE_TABLE',
    `${field.label} has inDatabase, and this statement gives it no key, but its table has no such default. Add it with "keyflake migrate --default".`,
  );
}

/** An account without the TRIGGER privilege sees no trigger, and is believed. */
async function mayHaveTrigger(sql: SqlSession, { facts }: KeyField): Promise<boolean> {
  const schema = facts.schema ? literal('mysql', facts.schema) : 'DATABASE()';
  const table = literal('mysql', facts.table);
  const account = `CONCAT('''', REPLACE(CURRENT_USER(), '@', '''@'''), '''')`;
  const lacksGrant = (level: string, where: string) =>
    `NOT EXISTS (SELECT 1 FROM information_schema.${level}_PRIVILEGES WHERE GRANTEE = ${account} AND PRIVILEGE_TYPE = 'TRIGGER' ${where})`;
  const statement = `SELECT 1 AS one FROM DUAL WHERE EXISTS (SELECT 1 FROM information_schema.TRIGGERS
      WHERE EVENT_OBJECT_SCHEMA = ${schema} AND EVENT_OBJECT_TABLE = ${table} AND EVENT_MANIPULATION = 'INSERT')
    OR ${lacksGrant('USER', '')} AND ${lacksGrant('SCHEMA', `AND ${schema} LIKE TABLE_SCHEMA`)}
      AND ${lacksGrant('TABLE', `AND TABLE_SCHEMA = ${schema} AND TABLE_NAME = ${table}`)}`;
  return (await sql.query(statement, [])).length > 0;
}

/** Of the lease rows that the database holds for itself. On PostgreSQL, no statement here can fail and abort a transaction. */
async function tokensOfDefault(sql: SqlSession, { facts: { schema, table } }: KeyField): Promise<unknown[]> {
  const rows = await (sql.dialect === 'postgres'
    ? sql.query(
        `SELECT CAST(obj_description(p.oid, 'pg_proc') AS json) ->> 'token' AS token
         FROM pg_attrdef d JOIN pg_depend ON classid = CAST('pg_attrdef' AS regclass) AND objid = d.oid JOIN pg_proc p ON p.oid = refobjid
         WHERE adrelid = to_regclass($1) AND proname = 'keyflake_snowflake'`,
        [quote('postgres', schema, table)],
      )
    : sql
        .query(`SELECT token FROM ${quote('mysql', schema, LEASES)} WHERE reserved_until = ${NEVER}`, [])
        .catch((error) => (/doesn't exist|denied/.test(reasonOf(error)) ? [] : Promise.reject(error))));
  return rows.map((row) => Object.values(row)[0]);
}

const refusal = ({ label }: KeyField, problem: string) =>
  new KeyflakeError('UNSUPPORTED', `${label} has inDatabase, but ${problem}.`);
