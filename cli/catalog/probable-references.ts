// Finds, by their names, the columns that hold a key's values with no foreign key. These are only ever listed:
// the user decides.

import { type Column, columnLabel, declarationOf, type Table } from '../../adapters/catalog/catalog.js';
import { groupBy } from '../../src/groups.js';
import type { Catalog } from './catalog.js';

export interface ProbableReference {
  column: Column;
  /** Undefined for a column that may hold the keys of any table. */
  key?: Column;
  reason: string;
}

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

function integerKeyOf({ primaryKey }: Table): Column | undefined {
  const key = primaryKey.length === 1 ? primaryKey[0] : primaryKey.find(({ isAuto }) => isAuto);
  return key?.max ? key : undefined;
}

/** The keys by what a column that holds them would be called, without the "id". */
function keysByName(tables: Table[]): Map<string, Column[]> {
  const keys = tables.flatMap((table) => integerKeyOf(table) ?? []);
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

export function probableReferences({ tables: all, foreignKeys }: Catalog): ProbableReference[] {
  const tables = all.filter(({ parent, name }) => !parent && !name.startsWith('keyflake_'));
  const named = keysByName(tables);
  const pairs = foreignKeys
    .flatMap(({ pairs }) => pairs)
    .map((pair) => pair.map(declarationOf) as typeof pair);
  const declared = new Set(pairs.map(([from]) => from));
  const namesakes = groupBy(pairs, ([from]) => phraseOf(from.name));

  function keyNamed(name: string, { table }: Column): Column | undefined {
    const keys = named.get(name);
    return keys?.find((key) => key.table.schema === table.schema) ?? keys?.[0];
  }

  function guess(column: Column): Omit<ProbableReference, 'column'> | undefined {
    const phrase = phraseOf(column.name);
    const stem = stemOf(phrase);
    const siblings = stem ? column.table.columns.map(({ name }) => phraseOf(name)) : [];
    const key = endingsOf(stem ?? '')
      .map((ending) => keyNamed(ending, column))
      .find(Boolean);
    const hasType =
      siblings.includes(`${stem} type`) || (stem === 'object' && siblings.includes('content type id'));
    if (hasType && !(key && stem && named.has(stem)))
      return { reason: 'a type column beside it says whose key it holds' };
    if (key) return { key, reason: `it is named after ${key.table.name}` };

    const ownKey = integerKeyOf(column.table);
    if (ownKey && /(^| )parent$/.test(stem ?? phrase))
      return { key: ownKey, reason: 'it names a parent row' };
    const [[namesake, target] = [], ...others] = phrase === 'id' ? [] : (namesakes.get(phrase) ?? []);
    if (namesake && others.every(([, other]) => other === target))
      return { key: target, reason: `${columnLabel(namesake)} has its name, and that foreign key` };
    const user = PEOPLE.test(phrase) ? keyNamed('user', column) : undefined;
    return user && { key: user, reason: 'it names a person' };
  }

  return tables
    .flatMap(({ columns }) => columns)
    .filter((column) => limitOf(column) && !column.isAuto && !declared.has(column))
    .flatMap((column) => {
      const found = guess(column);
      return found && found.key !== column ? { column, ...found } : [];
    });
}

/** The largest id that a column can hold, alone or in an array. */
export const limitOf = ({ max, itemMax }: Column) => max ?? itemMax;
