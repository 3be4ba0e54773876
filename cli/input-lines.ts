import type { Readable } from 'node:stream';
import { KeyflakeError } from '../src/errors.js';

const MAX_LINE = 10_000;

/** As `readline`, which would hold a line of any length in memory. */
export async function* linesOf(input: Readable): AsyncGenerator<string> {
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
export function isTableFrame(line: string): boolean {
  return /^\s*(?:[-+=|─┌┐└┘├┤╭╮╰╯╞╡═]*|\(\d+ rows?\)|\d+ rows? in set.*)\s*$/.test(line);
}

/** Also drops the separator that some exports leave after the last column. */
export function withoutBorders(line: string): string {
  return line.replace(/^\s*[|│](.*)[|│]\s*$/, '$1').replace(/[,;]\s*$/, '');
}

/** A column's name, such as `id` or `"Order ID"`. It has too few digits to be a damaged id. */
export function isHeader(line: string): boolean {
  return /^[\s"'`]*[\p{L}_][\p{L}_ .()-]{0,40}\d{0,2}[\s"'`]*$/u.test(line);
}
