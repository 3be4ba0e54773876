import { KeyflakeError } from '../../src/errors.js';
import { type Catalog, type Column, columnLabel, labelOf, type Table } from '../catalog/catalog.js';

export const STEPS = ['all', 'widen', 'switch'] as const;

export interface Request {
  tables: string[];
  also: string[];
  to: 'snowflake' | 'ticket' | 'uuidv7';
  /** Whether the database makes keys afterwards. Undefined leaves that as it is. */
  default?: boolean;
  step: (typeof STEPS)[number];
  /** The numbers left to old writers between the two steps. */
  headroom: number;
}

export interface Plan extends Request {
  catalog: Catalog;
  keys: Column[];
  /** The columns that become bigint in this step. */
  widened: Column[];
  /** The keys that stop numbering themselves in this step. */
  switched: Column[];
}

export interface Script {
  notes: string[];
  /** Statements that must stand outside the transaction. */
  before?: string[];
  after?: string[];
  statements: string[];
  isTransactional: boolean;
}

export function refuse(problems: string[]): void {
  if (problems.length > 0)
    throw new KeyflakeError('UNSUPPORTED', `No migration was written. ${[...new Set(problems)].join(' ')}`);
}

export const counterOf = ({ table, name }: Column) => `${table.name}.${name}`;

export function planMigration(catalog: Catalog, request: Request): Plan {
  const keys = [...new Set(request.tables.map((typed) => keyOf(findTable(catalog, typed, '--table'))))];
  if (request.to === 'uuidv7') {
    refuse(
      request.default === undefined
        ? ['A UUID column needs no change, unless it is to get a --default.']
        : [],
    );
    return { ...request, catalog, keys, widened: [], switched: [] };
  }
  const related = referrers(catalog, [...keys, ...request.also.map((typed) => findColumn(catalog, typed))]);
  const narrow = related.filter((column) => !/^bigint/.test(column.type));
  refuse([
    ...narrow
      .filter(({ max }) => !max)
      .map(
        (column) => `${columnLabel(column)} is of type ${column.type}, not a plain integer; change it first.`,
      ),
    ...narrow
      .filter(({ isGenerated }) => isGenerated)
      .map((column) => `${columnLabel(column)} is a generated column; drop it first.`),
    ...(request.step === 'switch' && request.to === 'snowflake' && narrow[0]
      ? [`${columnLabel(narrow[0])} cannot hold a snowflake; run --step widen first.`]
      : []),
  ]);
  return {
    ...request,
    catalog,
    keys,
    widened: request.step === 'switch' ? [] : narrow,
    switched: request.step === 'widen' ? [] : keys.filter(({ isAuto }) => isAuto),
  };
}

function keyOf(table: Table): Column {
  const autos = table.primaryKey.filter(({ isAuto }) => isAuto);
  const [key, other] = autos.length > 0 ? autos : table.primaryKey;
  if (key && !other) return declarationOf(key);
  throw new KeyflakeError(
    'UNSUPPORTED',
    `${labelOf(table)} has no primary key of one column, nor one that numbers itself. Name the tables that it refers to; it is widened with them.`,
  );
}

/** A partition's column can be changed only in the table that it comes from. */
function declarationOf(column: Column): Column {
  const inherited = column.table.parent?.columns.find(({ name }) => name === column.name);
  return inherited ? declarationOf(inherited) : column;
}

/** The columns, and all that refer to them, however indirectly. */
function referrers({ foreignKeys }: Catalog, start: Column[]): Column[] {
  const pairs = foreignKeys.flatMap((key) => key.pairs).map((pair) => pair.map(declarationOf));
  const found = new Set(start.map(declarationOf));
  for (const column of found) for (const [from, to] of pairs) if (from && to === column) found.add(from);
  return [...found];
}

/** Takes a name as it is, in SQL's quotes, or in another case if only one fits. */
function pick<T>(items: T[], namesOf: (item: T) => string[], typed: string): T[] {
  const unquoted = typed
    .trim()
    .replace(
      /"((?:[^"]|"")*)"|`((?:[^`]|``)*)`/g,
      (_, a?: string, b?: string) => a?.replaceAll('""', '"') ?? b?.replaceAll('``', '`') ?? '',
    );
  const tests = [
    (name: string) => name === typed,
    (name: string) => name === unquoted,
    (name: string) => name.toLowerCase() === unquoted.toLowerCase(),
  ];
  return (
    tests.map((test) => items.filter((item) => namesOf(item).some(test))).find((found) => found.length > 0) ??
    []
  );
}

function theOne<T>(
  catalog: Catalog,
  found: T[],
  tableOf: (item: T) => Table,
  flag: string,
  typed: string,
): T {
  const schema = catalog.searchPath.find((each) => found.some((item) => tableOf(item).schema === each));
  const onPath = found.filter((item) => tableOf(item).schema === schema);
  const [one, other] = onPath.length > 0 ? onPath : found;
  if (one && !other) return one;
  const problem = one
    ? `fits ${found.map((item) => labelOf(tableOf(item))).join(' and ')}. Give its schema and its exact case`
    : 'names nothing in this database. Check the name and the URL';
  throw new KeyflakeError('INVALID_OPTION', `${flag} ${JSON.stringify(typed)} ${problem}.`);
}

function findTable(catalog: Catalog, typed: string, flag: string): Table {
  return theOne(
    catalog,
    pick(catalog.tables, (table) => [table.name, labelOf(table)], typed),
    (table) => table,
    flag,
    typed,
  );
}

function findColumn(catalog: Catalog, typed: string): Column {
  const columns = catalog.tables.flatMap((table) => table.columns);
  return theOne(
    catalog,
    pick(columns, (column) => [counterOf(column), columnLabel(column)], typed),
    ({ table }) => table,
    '--also',
    typed,
  );
}

/** Words that could be names, for finding code that mentions a column. */
export function mentions(code: string | undefined, name: string): boolean {
  return new RegExp(
    `(?<![\\p{L}\\p{N}_])${name.replace(/[^\p{L}\p{N}_ ]/gu, '.')}(?![\\p{L}\\p{N}_])`,
    'iu',
  ).test(code ?? '');
}

/** No catalog says which variables hold ids, so the code that may have some is named. */
export function codeNotes({ widened }: Plan, code: { name: string; body: string }[]): string[] {
  const names = code.filter(({ body }) =>
    widened.some(
      ({ name, table }) => mentions(body, name) && (name.length > 2 || mentions(body, table.name)),
    ),
  );
  if (names.length === 0) return [];
  return [
    `These mention a widened column, and are kept as they are: ${names.map(({ name }) => name).join(', ')}. Widen any parameter or variable of theirs that holds an id, and name with --also any column that they copy one to.`,
  ];
}
