// Which columns of a select's raw rows hold public keys.
import type { DataSource, EntityMetadata } from 'typeorm';
import type { ColumnCodec } from '../declare/column-codec.js';
import { type Builder, rawNameOf } from '../patches/internals.js';
import { aliasesOf, columnNamed, keyIn, NAME, unquoted } from './column-names.js';

/** A column, or its least or greatest value, with any name that the text gives it. */
const SELECTED = new RegExp(
  String.raw`^(?:distinct[\s(]+)?(?:(min|max)\(\s*(${NAME})\s*\)|(${NAME}))\)?(?:\s+(?:as\s+)?(${NAME}))?$`,
  'i',
);

/** By the names that the driver gives them. Any other expression is the user's own SQL. */
export function selectedKeys(
  { driver }: DataSource,
  { aliases, selects }: Pick<Builder['expressionMap'], 'aliases' | 'selects'>,
): Map<string, ColumnCodec> {
  const keys = new Map<string, ColumnCodec | undefined>();
  for (const alias of aliases.filter(({ hasMetadata }) => hasMetadata)) {
    for (const column of alias.metadata.columns) keys.set(rawNameOf(driver, alias, column), keyIn(column));
  }
  // Of two columns with one name, a driver keeps the later.
  const items = selects.length > 0 ? selects : [{ selection: '*', aliasName: undefined }];
  for (const { selection, aliasName } of items) {
    const texts = splitList(selection);
    for (const [at, text] of texts.entries())
      for (const [name, key] of keysOfItem(
        aliasesOf(aliases),
        text,
        at === texts.length - 1 ? aliasName : undefined,
      ))
        keys.set(name, key);
  }
  return new Map(
    [...keys].filter((entry): entry is [string, ColumnCodec] => entry[1]?.publicIds !== undefined),
  );
}

function keysOfItem(
  aliases: Map<string, EntityMetadata>,
  text: string,
  aliasName: string | undefined,
): [string, ColumnCodec | undefined][] {
  if (text.endsWith('*')) {
    const entities = [...aliases].filter(([name]) => text === '*' || unquoted(text) === `${name}.*`);
    return entities.flatMap(([, { columns }]) =>
      columns.map((column): [string, ColumnCodec | undefined] => [column.databaseName, keyIn(column)]),
    );
  }
  const [, aggregate, inCall, alone = '', inText] = SELECTED.exec(text) ?? [];
  const column = aliases.has(alone) ? undefined : columnNamed(aliases, inCall ?? alone, true);
  return namesOf(text, aliasName, inText, aggregate ?? column?.databaseName).map((name) => [
    name,
    keyIn(column),
  ]);
}

/** PostgreSQL folds a name that has no quotes. With no name, each database makes its own. */
function namesOf(
  text: string,
  aliasName: string | undefined,
  inText: string | undefined,
  bare: string | undefined,
): string[] {
  if (aliasName) return [aliasName];
  const named = inText ?? /\bas\s+(\S+)$/i.exec(text)?.[1];
  if (named) return named === unquoted(named) ? [named, named.toLowerCase()] : [unquoted(named)];
  return bare ? [bare, bare.toLowerCase(), text] : [];
}

/** Splits at the commas that are in no brackets. */
function splitList(selection: string): string[] {
  const items = [''];
  let depth = 0;
  for (const character of selection) {
    depth += Number(character === '(') - Number(character === ')');
    if (character === ',' && depth === 0) items.push('');
    else items[items.length - 1] += character;
  }
  return items.map((item) => item.trim());
}
