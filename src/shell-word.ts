// Quoting for the commands that messages suggest.

/** A word of a command that the user may paste into a shell. */
export function shellWord(text: string): string {
  return /^[\w.]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
