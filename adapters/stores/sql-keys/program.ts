// The longer programs lie in .sql files beside this one. The build copies them beside the command.
import { readFileSync } from 'node:fs';

/** The text of a file after its opening comment, with each `{name}` of `values` filled in. Other names stay, for the server to fill. */
export function program(file: string, values: Record<string, unknown> = {}): string {
  return readFileSync(new URL(`./${file}.sql`, import.meta.url), 'utf8')
    .replace(/^(--.*\n)+/, '')
    .trim()
    .replace(/\{(\w+)\}/g, (whole, name: string) =>
      Object.hasOwn(values, name) ? `${values[name]}` : whole,
    );
}
