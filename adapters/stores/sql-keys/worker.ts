// The database is one more worker: a row of the lease table whose bound never comes.
import type { Dialect } from '../dialects/dialect.js';

/** The end of the year 9999. Stored, so it is a format. */
export const NEVER = 253_402_300_799_999;
export const OWNER = 'the database';
/** Twice the default quarantine: how long after a loss a forgotten lease may still run. */
export const QUARANTINE_MS = 242_000;

export interface WorkerRequest {
  namespace: string;
  /** The signature that an empty namespace gets. */
  layout: string;
  /** The user named the layout, so a namespace that has another is an error. */
  isLayoutChosen: boolean;
  workerId?: number;
  /** PostgreSQL: the schema of the functions. Default: the search path. */
  schema?: string;
  /** The store is in that schema too, and is not looked for. */
  holdsStore?: boolean;
  /** That schema will be dropped, so nothing is to be made outside it. */
  isScratch?: boolean;
}

/**
 * Selects a worker id that nobody holds. One that has been leased before goes first, since it is known not to be
 * set by hand anywhere. `namespace` and `highest` are expressions.
 */
export function freeWorkerId(
  dialect: Dialect,
  leases: string,
  namespace: string,
  highest: string,
  chosen?: number,
): string {
  const ofNamespace = `${leases} WHERE namespace = ${namespace}`;
  const candidates =
    chosen === undefined
      ? `SELECT ${highest} AS id, 0 AS was_leased
      UNION SELECT worker_id - 1, 0 FROM ${ofNamespace}
      UNION SELECT worker_id, 1 FROM ${ofNamespace} AND token <> ''`
      : `SELECT ${chosen} AS id, 0 AS was_leased`;
  return `SELECT id FROM (
      ${candidates}
    ) AS candidate
    WHERE id BETWEEN 0 AND ${highest}
      AND id NOT IN (SELECT worker_id FROM ${ofNamespace} AND reserved_until > ${dialect.now})
    ORDER BY was_leased DESC, id DESC LIMIT 1`;
}
