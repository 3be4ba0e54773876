// Edits the text of a CREATE TABLE, since SQLite cannot alter a column.

const TOKEN =
  /--.*|\/\*[\s\S]*?\*\/|"(?:[^"]|"")*"|`(?:[^`]|``)*`|'(?:[^']|'')*'|\[[^\]]*\]|[\p{L}\p{N}_$]+|\S/gu;
const CONSTRAINT_WORDS =
  /^(CONSTRAINT|PRIMARY|NOT|NULL|UNIQUE|CHECK|DEFAULT|COLLATE|REFERENCES|GENERATED|AS|FOREIGN)$/i;

interface Token {
  text: string;
  start: number;
  end: number;
}

export interface Changes {
  /** Lower-case column names, each with whether it must refuse NULL. */
  toBigint: Map<string, boolean>;
  dropsAutoincrement: boolean;
}

function tokensOf(sql: string): Token[] {
  return [...sql.matchAll(TOKEN)]
    .map(({ 0: text, index: start }) => ({ text, start, end: start + text.length }))
    .filter(({ text }) => !/^(--|\/\*)/.test(text));
}

function isStrict(sql: string): boolean {
  const words = tokensOf(sql).map(({ text }) => text.toUpperCase());
  return words.slice(words.lastIndexOf(')')).includes('STRICT');
}

/** The expression of each CHECK, in its brackets. */
export function checksIn(sql: string): string[] {
  const tokens = tokensOf(sql);
  return tokens.flatMap(({ text }, at) => {
    const last =
      /^CHECK$/i.test(text) &&
      clausesOf(tokens.slice(at + 2))
        .flat()
        .at(-1);
    return last ? `${sql.slice(tokens[at + 1]?.start, last.end)})` : [];
  });
}

/** The part of a CREATE TABLE after its name, with only the given changes. Comments and layout stay. */
export function changedDefinition(sql: string, { toBigint, dropsAutoincrement }: Changes): string {
  const tokens = tokensOf(sql);
  // In a strict table, "int" is as wide, and is not the rowid either.
  const wide = isStrict(sql) ? 'int' : 'bigint';
  const open = tokens.findIndex(({ text }) => text === '(');
  const edits: Token[] = dropsAutoincrement
    ? tokens.filter(({ text }) => /^AUTOINCREMENT$/i.test(text)).map((token) => ({ ...token, text: '' }))
    : [];
  for (const [first, ...rest] of clausesOf(tokens.slice(open + 1))) {
    const needsNotNull =
      first && !CONSTRAINT_WORDS.test(first.text)
        ? toBigint.get(unquoted(first.text).toLowerCase())
        : undefined;
    if (!first || needsNotNull === undefined) continue;
    const constraintsAt = rest.findIndex(({ text }) => CONSTRAINT_WORDS.test(text));
    const type = constraintsAt < 0 ? rest : rest.slice(0, constraintsAt);
    const hasNotNull = /\bNOT NULL\b/i.test(
      rest.map(({ text }) => (/^\w+$/.test(text) ? text : '')).join(' '),
    );
    edits.push({
      start: first.end,
      end: (type.at(-1) ?? first).end,
      text: ` ${wide}${needsNotNull && !hasNotNull ? ' NOT NULL' : ''}`,
    });
  }
  const edited = edits
    .sort((a, b) => b.start - a.start)
    .reduce((text, edit) => text.slice(0, edit.start) + edit.text + text.slice(edit.end), sql);
  return edited.slice(tokens[open]?.start);
}

/** Splits at the commas between columns and constraints. */
function clausesOf(tokens: Token[]): Token[][] {
  const clauses: Token[][] = [[]];
  let depth = 0;
  for (const token of tokens) {
    depth += token.text === '(' ? 1 : token.text === ')' ? -1 : 0;
    if (depth < 0) break;
    if (token.text === ',' && depth === 0) clauses.push([]);
    else clauses.at(-1)?.push(token);
  }
  return clauses;
}

function unquoted(name: string): string {
  const [mark = ''] = name;
  return /["'`[]/.test(mark) ? name.slice(1, -1).replaceAll(mark + mark, mark) : name;
}
