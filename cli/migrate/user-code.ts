// No catalog says what a function or a trigger does with a key, so those that may be affected are named.
import type { Table } from '../../adapters/catalog/catalog.js';
import type { Plan } from './plan.js';

export interface Code {
  name: string;
  body: string;
}

const WORD = /[\p{L}\p{N}_]+/gu;
const asPattern = (name: string) => name.replace(/[^\p{L}\p{N}_ ]/gu, '.');

/** Whether some code has this name as a word of its own. */
export function mentions(code: string | undefined, name: string): boolean {
  return new RegExp(`(?<![\\p{L}\\p{N}_])${asPattern(name)}(?![\\p{L}\\p{N}_])`, 'iu').test(code ?? '');
}

/** Finds the pieces that mention a name, without reading all of them for each name. */
export function searchIn<Piece extends Code>(pieces: Piece[]): (name: string) => Piece[] {
  const byWord = new Map<string, Piece[]>();
  for (const piece of pieces) {
    for (const word of new Set(piece.body?.toLowerCase().match(WORD))) {
      if (!byWord.has(word)) byWord.set(word, []);
      byWord.get(word)?.push(piece);
    }
  }
  return (name) => {
    const candidates = (name.toLowerCase().match(WORD) ?? []).map((word) => byWord.get(word) ?? []);
    const [fewest = pieces] = candidates.sort((a, b) => a.length - b.length);
    return fewest.filter(({ body }) => mentions(body, name));
  };
}

/** What follows the table's name, in each INSERT into it. */
export function insertsInto(code: string | undefined, table: Table): string[] {
  const start = `(?:insert|replace)(?:\\s+(?:or|ignore|replace|abort|fail))*\\s+into\\s+(?:[^\\s(]+\\.)?["\`[]?`;
  const pattern = new RegExp(
    `${start}${asPattern(table.name)}(?![\\p{L}\\p{N}_])["\`\\]]?\\s*([^;]*)`,
    'giu',
  );
  return [...(code ?? '').matchAll(pattern)].map(([, rest]) => rest as string);
}

/** `sequences` are the bare names of those that are dropped. */
export function codeNotes(plan: Plan, code: Code[], sequences: string[] = []): string[] {
  const mentioning = searchIn(code.filter(({ name }) => !/(^|\.)keyflake_/.test(name)));
  const holders = plan.widened.flatMap(({ name, table }) =>
    mentioning(name).filter(({ body }) => name.length > 2 || mentions(body, table.name)),
  );
  const inserters = (plan.default ? [] : plan.switched).flatMap(({ table }) =>
    mentioning(table.name).filter(({ body }) => insertsInto(body, table).length > 0),
  );
  const list = (pieces: Code[], note: (names: string) => string) =>
    pieces.length > 0 ? [note([...new Set(pieces.map(({ name }) => name))].join(', '))] : [];
  return [
    ...list(
      holders,
      (names) =>
        `These mention a widened column, and are kept as they are: ${names}. Widen any parameter or variable of theirs that holds an id, and name with --also any column that they copy one to.`,
    ),
    ...list(
      inserters,
      (names) =>
        `These insert into a table that stops numbering itself, and FAIL unless they bring a key or the table has a --default: ${names}.`,
    ),
    ...list(
      sequences.flatMap(mentioning),
      (names) => `These name a sequence that is dropped, and FAIL until they are changed: ${names}.`,
    ),
  ];
}
