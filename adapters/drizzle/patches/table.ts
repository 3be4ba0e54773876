// All that keyflake patches in Drizzle. A database with no keys passes straight through.
import { SQLiteInsertBase } from 'drizzle-orm/sqlite-core';
import { type PartOf, PatchTable } from '../../patching/patch-table.js';
import type { SqlDialect } from '../../stores/index.js';

export const PATCHES = new PatchTable('drizzle-orm 0.40 to 0.45, or 1.0', [
  {
    owner: 'Dialect',
    parts: ['buildInsertQuery'],
    reason: '`$defaultFn` cannot wait for a lease, so a new key gets a slot.',
  },
  {
    owner: 'Dialect',
    parts: ['sqlToQuery'],
    reason: "A value beside an aggregate or a placeholder misses its column's conversion.",
  },
  {
    owner: 'Dialect',
    parts: ['buildSelection', 'buildSelectQuery', 'buildUpdateQuery', 'buildDeleteQuery'],
    reason: "Most of SQLite's drivers round, and raw results would show public columns raw.",
  },
  {
    owner: 'Dialect',
    parts: [
      'buildRelationalQuery',
      'buildRelationalQueryWithoutPK',
      'buildRelationalQueryWithoutLateralSubqueries',
    ],
    reason: 'Related rows travel as JSON, which rounds.',
    upstream: 'drizzle-team/drizzle-orm#5760',
    onlyIn: 'one or two for each dialect and version',
  },
  {
    owner: 'Dialect',
    parts: ['casing'],
    reason: "It gives a column's name in the database.",
    isUnchanged: true,
    onlyIn: '0.x',
  },
  { owner: 'Session', parts: ['prepareQuery'], reason: 'Slots are filled each time that a statement runs.' },
  {
    owner: 'Session',
    parts: ['transaction'],
    reason: 'The lease is taken before it begins, and gapless numbers must know of it.',
  },
  {
    owner: 'Session',
    parts: ['batch', 'pipeline', 'parallel'],
    reason: 'They send statements without running them.',
    onlyIn: 'drivers whose database has that method',
  },
  {
    owner: 'SQLiteInsert',
    parts: ['execute'],
    reason: 'It tells `await insert`, which can wait, from `insert.run()`.',
    onlyIn: '0.x',
  },
  {
    owner: 'Client',
    parts: ['end', 'close'],
    reason: 'Drizzle has no close, so the lease is given back here.',
    onlyIn: 'drivers that can be closed',
    isCheckedAtUse: true,
  },
  {
    owner: 'PreparedQuery',
    parts: ['execute', 'run', 'all', 'get', 'values', 'queryWithCache'],
    reason: 'They fill slots, and keep raw keys out of results and errors.',
    isCheckedAtUse: true,
  },
  {
    owner: 'ColumnBuilder',
    parts: ['build'],
    reason: "`asPublic` keeps the user's builder, and changes its column's conversions.",
    isCheckedAtUse: true,
  },
]);

/** Which of Drizzle's classes a database has. */
export interface Flavour {
  dialect: SqlDialect;
  isOne: boolean;
}

export function relationalBuilders({ dialect, isOne }: Flavour) {
  if (isOne || dialect === 'sqlite') return ['buildRelationalQuery'] as const;
  if (dialect === 'postgres') return ['buildRelationalQueryWithoutPK'] as const;
  return ['buildRelationalQuery', 'buildRelationalQueryWithoutLateralSubqueries'] as const;
}

/** The methods that run a prepared statement. */
export function runners({ dialect, isOne }: Flavour) {
  if (dialect === 'sqlite') return ['execute', 'run', 'all', 'get', 'values'] as const;
  return dialect === 'postgres' && !isOne ? (['execute', 'all'] as const) : (['execute'] as const);
}

/** A database offers these to its user only if its session has them. */
export const batchMethods = (db: object) =>
  (['batch', 'pipeline', 'parallel'] as const).filter((name) => name in db);

export function checkParts(db: { dialect: object; session: object }, flavour: Flavour): void {
  const expected: PartOf<typeof PATCHES>[] = [
    ...relationalBuilders(flavour).map((name) => `Dialect.${name}` as const),
    ...batchMethods(db).map((name) => `Session.${name}` as const),
    ...(flavour.isOne ? [] : (['Dialect.casing', 'SQLiteInsert.execute'] as const)),
  ];
  PATCHES.check(
    { Dialect: db.dialect, Session: db.session, SQLiteInsert: SQLiteInsertBase.prototype },
    expected,
  );
}
