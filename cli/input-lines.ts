// Reads ids from arguments or from a pipe, as people paste them.
import type { Readable } from 'node:stream';
import { KeyflakeError } from '../src/errors.js';

const MAX_LINE = 10_000;

/** As `readline`, which would hold a line of any length in memory. */
async function* linesOf(input: Readable): AsyncGenerator<string> {
  let [rest, count] = ['', 0];
  for await (const chunk of input.setEncoding('utf8')) {
    const lines = (rest + chunk).split(/\r\n|\n|\r(?!$)/);
    rest = lines.pop() as string;
    count += lines.length;
    yield* lines;
    if (rest.length > MAX_LINE)
      throw new KeyflakeError(
        'INVALID_ID',
        `Line ${count + 1} is over ${MAX_LINE} characters long. Give one id a line.`,
      );
  }
  yield rest;
}

/** The rules and row counts that psql, mysql and sqlite3 print round a column. */
function isTableFrame(line: string): boolean {
  return /^\s*(?:[-+=|─┌┐└┘├┤╭╮╰╯╞╡═]*|\(\d+ rows?\)|\d+ rows? in set.*)\s*$/.test(line);
}

/** Also drops the separator that some exports leave after the last column. */
function withoutBorders(line: string): string {
  return line.replace(/^\s*[|│](.*)[|│]\s*$/, '$1').replace(/[,;]\s*$/, '');
}

/** A column's name, such as `id` or `"Order ID"`. It has too few digits to be a damaged id. */
function isHeader(line: string): boolean {
  return /^[\s"'`]*[\p{L}_][\p{L}_ .()-]{0,40}\d{0,2}[\s"'`]*$/u.test(line);
}

interface GivenValue {
  text: string;
  /** Begins a message about this value. */
  where: string;
}

/** A command's arguments or, with none, the lines of standard input. */
export async function* givenValues(
  values: string[],
  mayBeHeader: (line: string) => boolean = () => true,
): AsyncGenerator<GivenValue> {
  if (values.length > 0 && values.join() !== '-') {
    const filled = values.filter((text) => text.trim() !== '');
    yield* filled.map((text, at) => ({ text, where: filled.length > 1 ? `value ${at + 1}: ` : '' }));
    return;
  }
  if (process.stdin.isTTY)
    throw new KeyflakeError('INVALID_OPTION', 'Give ids as arguments, or pipe them in.');
  yield* pipedValues(mayBeHeader);
}

async function* pipedValues(mayBeHeader: (line: string) => boolean): AsyncGenerator<GivenValue> {
  let [line, entries] = [0, 0];
  let header: string | undefined;
  try {
    for await (const raw of linesOf(process.stdin)) {
      line++;
      const text = withoutBorders(raw);
      if (text.trim() === '' || isTableFrame(raw)) continue;
      if (entries++ === 0 && isHeader(text) && mayBeHeader(text)) header = text;
      else yield { text, where: `line ${line}: ` };
    }
  } finally {
    process.stdin.destroy();
  }
  // A word with nothing under it was meant as an id.
  if (header !== undefined && entries === 1) yield { text: header, where: '' };
}
