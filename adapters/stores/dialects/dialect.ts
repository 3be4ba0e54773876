// What a SQL store must know of its database. Each has a file beside this one.
import type { StoreIdentity } from '../../../src/store/key-store.js';

/** The SQL databases. MariaDB counts as MySQL. */
export type SqlDialect = 'sqlite' | 'mysql' | 'postgres';

export type SqlFailure =
  'missing-table' | 'denied' | 'duplicate' | 'contention' | 'read-only' | 'unsupported';

/** A table of ours, by its own name and as statements spell it. */
export interface TableName {
  bare: string;
  quoted: string;
}

/** How long a statement waits for a lock on the server. It is then sent again, behind any other call. */
export const LOCK_WAIT_SECONDS = 1;

/** The identity of a table that a restore has made and not yet finished. */
export const UNFINISHED = 'unfinished';

/** Expressions by name. One that is null or refused is left out. */
export type Facts = Record<string, string>;
export type StoreTables = { leases: TableName; counters: TableName };

/** How a database tells that another server or a restored table has taken over. */
export interface IdentityRules {
  /** Selects the names and values of the server's settings that decide which facts it has. */
  survey?: string;
  /** Checked by every write. */
  facts(tables: StoreTables, settings: Partial<Facts>): Facts;
  /** Read only with the store's own note, being slow or needless for a write. */
  details?(tables: StoreTables, settings: Partial<Facts>): Facts;
  /** Whether replicas run each statement again, so that a write must not depend on the server. */
  replaysStatements?(settings: Partial<Facts>): boolean;
  /** `parts` are those of the facts that make up the identity. */
  interpret(facts: Partial<Facts>): Omit<StoreIdentity, 'identity' | 'guard'> & { parts: Partial<Facts> };
}

/** All that differs between SQL databases. Statements are written with `?` for parameters. */
export interface Dialect {
  name: SqlDialect;
  title: string;
  identifierQuote: string;
  /** Column types, and what follows the columns in CREATE TABLE. */
  nameType: string;
  textType: string;
  tableOptions: string;
  /** The types to CAST to. */
  integerCast: string;
  textCast: string;
  /** An expression for Unix milliseconds. */
  now: string;
  greatest: string;
  /** Ends an INSERT so that a duplicate changes nothing; without it, duplicates are errors. */
  skipDuplicate: string;
  /** Ends an INSERT of a counter so that a duplicate locks the stored row and changes nothing. */
  lockDuplicate: string;
  /** Follows the values of an INSERT … SELECT that reads no table. */
  fromNothing: string;
  /** Ends a read that a proxy must not send to a replica. */
  onPrimary: string;
  /** A condition, always true, that makes its own write durable and limits its wait. */
  writeSettings?: string;
  /** A condition: a restore is running in this database. */
  isRestoring?: string;
  identity: IdentityRules;
  concat(texts: string[]): string;
  /** The UPDATE that sets `last_ticket` to `value` and reports the result. */
  advance(table: string, value: string, where: string): string;
  /** Puts the driver's own marks in place of each `?`. */
  withPlaceholders(sql: string): string;
  classify(error: unknown): SqlFailure | undefined;
}

/** For databases whose UPDATE has RETURNING. */
export function advanceReturning(table: string, value: string, where: string): string {
  return `UPDATE ${table} SET last_ticket = ${value} WHERE ${where} RETURNING CAST(last_ticket AS TEXT)`;
}
