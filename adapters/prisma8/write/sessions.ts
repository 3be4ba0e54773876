// Runs the kit's SQL: inside one of the program's transactions, or else on a connection of its own.
import type { Pool, PoolConfig } from 'pg';
import { KeyflakeError, type SqlSession } from '../../kit/index.js';
import { packages } from '../patches/packages.js';

type Row = Record<string, unknown>;

/** What `db.transaction` gives its callback. */
export interface Transaction {
  raw: { sql(parts: TemplateStringsArray): { returnsRow(row: object): { build(): object } } };
  query(plan: object): { toArray(): Promise<unknown[]> };
  transaction(body: (inner: Transaction) => unknown): Promise<unknown>;
  readonly invalidated: boolean;
}

export interface Binding {
  url?: string;
  password?: PoolConfig['password'];
  pg?: { options?: PoolConfig };
  binding?: {
    url?: string;
    password?: PoolConfig['password'];
    pool?: { options?: PoolConfig };
    client?: object;
  };
}

/** One connection beside Prisma's pool, which its own implicit transactions could drain. It opens only when it is used. */
export function sidePool(given: Binding): Pool {
  const settings = (given.pg ?? given.binding?.pool)?.options ?? urlSettingsOf(given);
  if (!settings)
    throw new KeyflakeError(
      'NOT_SET_UP',
      'Snowflakes and tickets need a database. Give postgres() a url, or a pg Pool, when it is made.',
    );
  const pool = new (packages().pg.Pool)(settings);
  Object.assign(pool.options, { max: 1, min: 0, allowExitOnIdle: true });
  return pool.on('error', () => {});
}

/** Undefined if the binding has no URL. */
export function urlSettingsOf({ url, password: beside, binding }: Binding): PoolConfig | undefined {
  const connectionString = url ?? binding?.url;
  const password = beside ?? binding?.password;
  if (!connectionString) return undefined;
  if (password === undefined) return { connectionString };
  // pg lets a URL with no password override one that is given beside it.
  const parsed = new (packages().pg.Client)({ connectionString }) as unknown as {
    connectionParameters: PoolConfig;
  };
  return { ...parsed.connectionParameters, password };
}

export function poolSession(pool: () => Pool): SqlSession {
  return {
    dialect: 'postgres',
    transaction: undefined,
    query: async (text, values) => (await pool().query(text, values)).rows,
  };
}

/** The rows of the kit's statements as the driver gave them, by the text that marks each statement. */
export const rowsByMark = new Map<string, Row[]>();
let serial = 0;

export const markIn = (sql: string) => /^\/\* keyflake \d+ \*\//.exec(sql)?.[0] ?? '';

/** `identity` is the same for a transaction and those nested in it. */
export function transactionSession(transaction: Transaction, identity: object): SqlSession {
  return {
    dialect: 'postgres',
    get transaction() {
      return transaction.invalidated ? undefined : identity;
    },
    // Prisma wants each column's type beforehand, so the statement declares none and the middleware collects its rows.
    async query(text, values) {
      const mark = `/* keyflake ${serial++} */`;
      const sql = `${mark} ${values.length > 0 ? text.replace(/\$(\d+)/g, (_, at) => literalOf(values[at - 1])) : text}`;
      const rows: Row[] = [];
      rowsByMark.set(mark, rows);
      try {
        await transaction
          .query(
            transaction.raw
              .sql(Object.assign([sql], { raw: [sql] }))
              .returnsRow({})
              .build(),
          )
          .toArray();
        return rows;
      } finally {
        rowsByMark.delete(mark);
      }
    },
  };
}

/** Prisma would cast a parameter to a type, where the column's own must decide. */
function literalOf(value: unknown): string {
  if (value === null || value === undefined) return 'NULL';
  return packages().pg.escapeLiteral(
    value instanceof Uint8Array ? `\\x${Buffer.from(value).toString('hex')}` : `${value}`,
  );
}
