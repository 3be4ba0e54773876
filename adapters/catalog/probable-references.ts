// Finds, by their names, the columns that hold a key's values with no foreign key. The user is only ever asked.
import { groupBy } from '../../src/groups.js';

/** A column of a database, or of an ORM's schema. */
interface NamedColumn {
  name: string;
  table: { schema?: string; name: string; columns: { name: string }[] };
}

export interface Guess<Column> {
  column: Column;
  /** Undefined for a column that may hold the keys of any table. */
  key?: Column;
  reason: string;
}

interface Schema<Column> {
  tables: { key?: Column }[];
  foreignKeys: (readonly [from: Column, to: Column])[];
  /** The columns to ask about. */
  candidates: Column[];
}

const PARENT = /(^| )parent$/;
const PEOPLE =
  /(^| )((author|owner|creator|actor|sender|recipient|assignee|editor|reviewer)( id)?|by( id)?)$/;
/** A first word that this many tables share is a prefix, as WordPress's "wp". */
const PREFIXED_TABLES = 3;

/** "OrderLines" and "order_line" both give "order line". */
function phraseOf(name: string): string {
  return name
    .replace(/(\p{Ll}|\d)(\p{Lu})/gu, '$1 $2')
    .toLowerCase()
    .split(/[^\p{L}\p{N}]+/u)
    .filter(Boolean)
    .map(singular)
    .join(' ');
}

/** It need not give a real word, only the same one for the singular and the plural. */
function singular(word: string): string {
  if (word === 'people') return 'person';
  return word
    .replace(/ies?$/, 'y')
    .replace(/(?<=s|x|ch|sh)es?$/, '')
    .replace(/(?<=..)s+$/, '');
}

/** The phrase, and then each shorter ending of it. */
const endingsOf = (phrase: string) =>
  phrase.split(' ').map((_, start, words) => words.slice(start).join(' '));

/** `id`, `_id`, `ownerId`, `tag_ids` and `userid`. */
export const isNamedLikeId = (name: string) =>
  /(^| )(id|uuid|guid)$|^(user|owner|parent)id$/.test(phraseOf(name).replace(/ids$/, 'id'));

/** `createdBy`, `author` and `parent`. */
export const namesRow = (name: string) => PEOPLE.test(phraseOf(name)) || PARENT.test(phraseOf(name));

/** The keys by what a column that holds them would be called, without the "id". */
function keysByName<Column extends NamedColumn>(keys: Column[]): Map<string, Column[]> {
  const byFirstWord = groupBy(keys, ({ table }) => phraseOf(table.name).split(' ')[0]);
  const named = groupBy(keys, ({ table }) => phraseOf(table.name));
  const add = (name: string, key: Column) => name && !named.has(name) && named.set(name, [key]);
  for (const key of keys) {
    const [first, ...rest] = phraseOf(key.table.name).split(' ');
    if ((byFirstWord.get(first)?.length ?? 0) >= PREFIXED_TABLES) add(rest.join(' '), key);
    add(stemOf(phraseOf(key.name)) ?? '', key);
  }
  return named;
}

/** "user id" and "userid" give "user". */
function stemOf(phrase: string): string | undefined {
  const [, stem] = /^(.+?) ?id$/.exec(phrase) ?? [];
  return stem && phraseOf(stem);
}

export function probableReferences<Column extends NamedColumn>({
  tables,
  foreignKeys,
  candidates,
}: Schema<Column>): Guess<Column>[] {
  type Finding = Omit<Guess<Column>, 'column'> | undefined;
  const keys = tables.flatMap(({ key }) => (key ? [key] : []));
  const named = keysByName(keys);
  const ownKeys = new Map(keys.map((key) => [key.table, key]));
  const namesakes = groupBy(foreignKeys, ([from]) => phraseOf(from.name));

  function keyNamed(name: string, { table }: Column): Column | undefined {
    const found = named.get(name);
    return found?.find((key) => key.table.schema === table.schema) ?? found?.[0];
  }

  function byTableName(column: Column): Finding {
    const stem = stemOf(phraseOf(column.name));
    if (!stem) return undefined;
    const key = endingsOf(stem)
      .map((ending) => keyNamed(ending, column))
      .find(Boolean);
    const siblings = column.table.columns.map(({ name }) => phraseOf(name));
    const hasType =
      siblings.includes(`${stem} type`) || (stem === 'object' && siblings.includes('content type id'));
    if (hasType && !(key && named.has(stem)))
      return { reason: 'a type column beside it says whose key it holds' };
    return key && { key, reason: `it is named after ${key.table.name}` };
  }

  function asParent({ name, table }: Column): Finding {
    const key = ownKeys.get(table);
    const phrase = phraseOf(name);
    return key && PARENT.test(stemOf(phrase) ?? phrase)
      ? { key, reason: 'it names a parent row' }
      : undefined;
  }

  function byNamesake({ name }: Column): Finding {
    const phrase = phraseOf(name);
    const [[namesake, key] = [], ...others] = phrase === 'id' ? [] : (namesakes.get(phrase) ?? []);
    if (!namesake || others.some(([, other]) => other !== key)) return undefined;
    const label = [namesake.table.schema, namesake.table.name, namesake.name].filter(Boolean).join('.');
    return { key, reason: `${label} has its name, and that foreign key` };
  }

  function asPerson(column: Column): Finding {
    const key = PEOPLE.test(phraseOf(column.name)) ? keyNamed('user', column) : undefined;
    return key && { key, reason: 'it names a person' };
  }

  return candidates.flatMap((column) => {
    const found = byTableName(column) ?? asParent(column) ?? byNamesake(column) ?? asPerson(column);
    return found && found.key !== column ? { column, ...found } : [];
  });
}
