// Printing, failing, and stopping on Ctrl-C.
import { constants } from 'node:os';
import { KeyflakeError, reasonOf } from '../src/errors.js';
import { formatTable } from './bench/table.js';

/** Aborted by a closed pipe and, after `cleanUpOnSignals`, by Ctrl-C. */
export const interruption = new AbortController();

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') fail(error);
  interruption.abort();
});

/** For commands that hold something: they stop at their next step, and tidy up. */
export function cleanUpOnSignals(): void {
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    process.on(signal, () => {
      process.exitCode = 128 + constants.signals[signal];
      interruption.abort();
    });
  }
}

/** Resolves once the text is taken, so that a slow reader holds the writer back. */
export async function print(text: string): Promise<void> {
  await new Promise((resolve) => process.stdout.write(`${text}\n`, () => setImmediate(resolve)));
  interruption.signal.throwIfAborted();
}

export function printTable(head: string[], rows: string[][]): Promise<void> {
  return print(formatTable(head, rows));
}

export function fail(error: unknown, context = ''): void {
  const message = error instanceof KeyflakeError ? `${error.message} [${error.code}]` : `${reasonOf(error)}.`;
  process.stderr.write(withoutPasswords(`keyflake: ${context}${message}\n`));
  process.exitCode = 1;
}

export function withoutPasswords(text: string): string {
  return text
    .replace(/(:\/\/[^\s:/]*:)\S*(@|…)/g, '$1***$2')
    .replace(/((?:password|secret)=)[^\s&]+/gi, '$1***');
}
