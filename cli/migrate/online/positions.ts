// Finds lists of aliases, as in `FROM teams t(a, b)`. They name columns by position, and the swap moves a column last.
// PostgreSQL prints such a list for every function in FROM, whether or not the user wrote one.

const NAME = String.raw`(?:[\w$]+|"(?:[^"]|"")+")`;
/** What comes before the alias is a table's name, or else a closing parenthesis. */
const ALIAS_LIST = new RegExp(
  String.raw`(?:(${NAME})|\)(?: WITH ORDINALITY)?) ${NAME}\(${NAME}(?:, ${NAME})*\)`,
  'g',
);
/** These return rows of whichever type they are given. */
const GENERIC_FUNCTIONS = ['unnest', 'populate_record', 'populate_recordset', 'ROWS FROM'];

/** `tables` are bare names. `rowFunctions` return their rows, and are named as PostgreSQL prints them. */
export function namesByPosition(definition: string, tables: string[], rowFunctions: string[]): boolean {
  const text = definition.replace(/"(?:[^"]|"")*"|'(?:[^']|'')*'/g, (quoted) =>
    quoted[0] === '"' ? quoted : "''",
  );
  const names = tables.flatMap((name) => [name, `"${name.replaceAll('"', '""')}"`]);
  return [...text.matchAll(ALIAS_LIST)].some(({ 0: list, 1: table, index }) => {
    if (table) return names.includes(table);
    const opening = openingOf(text, index);
    const [before, inside] = [text.slice(0, opening), text.slice(opening + 1, index)];
    if (rowFunctions.some((name) => before.endsWith(name))) return true;
    if (GENERIC_FUNCTIONS.some((name) => before.endsWith(name))) return list.includes(', ');
    const isJoin = !/[\w"]$/.test(before) && !/^\s*(SELECT|VALUES|WITH)\b/.test(inside);
    return isJoin && inside.includes(' JOIN ');
  });
}

/** Where the parenthesis that closes at `closing` opens. */
function openingOf(text: string, closing: number): number {
  let depth = 0;
  for (let at = closing; at > 0; at--) {
    if (text[at] === ')') depth++;
    if (text[at] === '(' && --depth === 0) return at;
  }
  return 0;
}
