// Which columns change, and how. Each database then writes its own script for it.

import {
  type Column,
  columnLabel,
  declarationOf,
  labelOf,
  type Table,
} from '../../adapters/catalog/catalog.js';
import { isTextType } from '../../adapters/catalog/column-facts.js';
import { KeyflakeError } from '../../src/errors.js';
import { groupBy } from '../../src/groups.js';
import { MAX_INT64 } from '../../src/input/integer-id.js';
import type { Catalog } from '../catalog/catalog.js';
import { limitOf } from '../catalog/probable-references.js';
import { findColumns, findTable } from './typed-names.js';

export const STEPS = ['all', 'widen', 'switch'] as const;

export interface Request {
  /** Undefined for every numbered table. */
  tables?: string[];
  also: string[];
  to: 'snowflake' | 'ticket' | 'uuidv7';
  /** Whether the database makes keys afterwards. Undefined leaves that as it is. */
  default?: boolean;
  /** MySQL: true until the user states otherwise. */
  mayReadLastInsertId: boolean;
  step: (typeof STEPS)[number];
  /** The numbers left to old writers between the two steps. */
  headroom: number;
  isOnline: boolean;
  /** What runs the script, if not the database's own client. */
  runner?: 'typeorm' | 'prisma' | 'drizzle';
  /** MySQL: the columns become signed, as the ORM's schema has them. */
  isSigned?: boolean;
}

export interface Plan extends Request {
  catalog: Catalog;
  keys: Column[];
  /** The keys, and every column that is known to hold their values. */
  related: Column[];
  /** The columns that become bigint in this step. */
  widened: Column[];
  /** The keys that stop numbering themselves in this step. */
  switched: Column[];
  /** The keys are text, and their ids are padded. */
  isPadding?: boolean;
}

export interface Script {
  notes: string[];
  /** Statements that must stand outside the transaction. */
  before?: string[];
  after?: string[];
  statements: string[];
  isTransactional: boolean;
}

/** A script for psql or for a shell, which is run as it is. */
export interface Program {
  notes: string[];
  text: string;
  language: 'psql' | 'sh';
}

/** How fast an online run fills: rows at a time, and milliseconds in between. */
export interface Pace {
  batch: number;
  pause: number;
}

/** The largest snowflake of the default layout, for trying the rules that a column has. */
export const LARGEST_SNOWFLAKE = `${MAX_INT64}`;

/** The tables in which migration tools number their own history. */
export const BOOKKEEPING =
  /^(keyflake_|_+(drizzle|prisma)_migrations$|(typeorm_|knex_|mikro_orm_|django_|schema_)?migrations(_lock)?$|kysely_migration|flyway_schema_history$|SequelizeMeta$)/;

export const REFUSED = 'No migration was written. ';

export function refuse(problems: string[]): void {
  if (problems.length > 0) throw new KeyflakeError('UNSUPPORTED', REFUSED + [...new Set(problems)].join(' '));
}

export const counterOf = ({ table, name }: Column) => `${table.name}.${name}`;
export const tablesOf = (columns: Column[]) => [...new Set(columns.map(({ table }) => table))];
export const byTable = (columns: Iterable<Column>) => [...groupBy(columns, ({ table }) => table)];

/** Any call in a key's default is taken to make keys, unless it is keyflake's own. */
export const hasOldDefault = (key: Column) => /^(?!.*keyflake_snowflake).*\(/s.test(key.default ?? '');
const numbersItself = (key: Column) => key.isAuto || hasOldDefault(key);

export function planMigration(catalog: Catalog, request: Request): Plan {
  const named = request.tables?.map((typed) => keyOf(findTable(catalog, typed)));
  const keys = named ? [...new Set(named)] : numberedKeys(catalog);
  if (request.to === 'uuidv7') {
    if (request.default === undefined)
      refuse(['A UUID column needs no change, unless it is to get a --default.']);
    return { ...request, catalog, keys, related: [], widened: [], switched: [] };
  }
  const related = referrers(catalog, [
    ...keys,
    ...request.also.flatMap((typed) => findColumns(catalog, typed)),
  ]);
  if (request.to === 'snowflake' && keys.some(({ type }) => isTextType(type))) {
    if (request.isOnline || request.default !== undefined || request.step !== 'all')
      refuse(['A text key is padded in one step. Leave out --online, --default and --step.']);
    return { ...request, catalog, keys, related, widened: [], switched: [], isPadding: true };
  }
  const isWide = ({ type }: Column) =>
    type.startsWith('bigint') && !(request.isSigned && type.includes('unsigned'));
  const narrow = related.filter((column) => !isWide(column));
  refuse(narrow.flatMap((column) => obstacleTo(column, request) ?? []));
  return {
    ...request,
    catalog,
    keys,
    related,
    widened: request.step === 'switch' ? [] : narrow,
    switched: request.step === 'widen' ? [] : keys.filter(numbersItself),
  };
}

function obstacleTo(narrow: Column, { step, to }: Request): string | undefined {
  const label = columnLabel(narrow);
  if (!limitOf(narrow)) return `${label} is of type ${narrow.type}, not a plain integer; change it first.`;
  if (narrow.isGenerated) return `${label} is a generated column; drop it first.`;
  if (step === 'switch' && to === 'snowflake')
    return `${label} cannot hold a snowflake; run --step widen first.`;
  return undefined;
}

function numberedKeys({ tables }: Catalog): Column[] {
  const keys = tables
    .filter(({ parent, name }) => !parent && !BOOKKEEPING.test(name))
    .flatMap(({ primaryKey }) =>
      primaryKey.filter((key) => key.max && numbersItself(key) && key.name !== 'my_row_id'),
    );
  if (keys.length === 0) refuse(['No table here has a primary key that numbers itself.']);
  return keys;
}

function keyOf(table: Table): Column {
  // A partitioned table often has no primary key of its own.
  const candidates =
    table.primaryKey.length > 0 ? table.primaryKey : table.columns.filter(({ isAuto }) => isAuto);
  const numbered = candidates.filter(({ max }) => max).filter(numbersItself);
  const [key, other] = numbered.length > 0 ? numbered : candidates;
  if (key && !other) return declarationOf(key);
  throw new KeyflakeError(
    'UNSUPPORTED',
    `${labelOf(table)} has no primary key of one column, nor one that numbers itself. Name the tables that it refers to; it is widened with them.`,
  );
}

/** The columns, and all that refer to them, however indirectly. */
function referrers({ foreignKeys }: Catalog, start: Column[]): Column[] {
  const byTarget = groupBy(
    foreignKeys.flatMap((key) => key.pairs),
    ([, to]) => declarationOf(to),
  );
  const found = new Set(start.map(declarationOf));
  for (const column of found) for (const [from] of byTarget.get(column) ?? []) found.add(declarationOf(from));
  return [...found];
}
