// npm run bench:ids [-- <group>… --db <url for tickets> --library <name, for adapters>]
import { parseArgs } from 'node:util';
import { formatTable } from '../cli/bench/table.js';
import { checkChoice } from '../src/input/options.js';
import { adapterLines, upsertLines } from './adapters.js';
import { firstKeyLines } from './first-key.js';
import { generatorLines } from './generators.js';
import { prismaLines } from './prisma.js';
import { publicColumnLines } from './public-columns.js';
import { publicIdLines } from './public-ids.js';
import { sqlLines } from './sql.js';
import { ticketLines } from './tickets.js';

const { values, positionals } = parseArgs({
  options: { db: { type: 'string' }, library: { type: 'string' } },
  allowPositionals: true,
});
const GROUPS = {
  generators: generatorLines,
  tickets: () => ticketLines(values.db),
  'public-ids': publicIdLines,
  'public-columns': publicColumnLines,
  prisma: prismaLines,
  adapters: () => adapterLines(values.library),
  upserts: upsertLines,
  sql: sqlLines,
  'first-key': firstKeyLines,
};
const names = Object.keys(GROUPS) as (keyof typeof GROUPS)[];
const times = (ratio: number) => `${ratio.toLocaleString('en-US', { maximumSignificantDigits: 3 })}×`;

const rows: string[][] = [];
for (const name of positionals.length > 0
  ? positionals.map((typed) => checkChoice('A group', typed, names))
  : names) {
  for await (const { what, ours, against, theirs, ratio, target } of GROUPS[name]()) {
    console.error(`${what}: ${times(ratio)} against ${against}`);
    const verdict = target === undefined ? '' : `${times(target)} ${ratio >= target ? 'met' : 'MISSED'}`;
    rows.push([what, ours, against, theirs, times(ratio), verdict]);
  }
}
console.log(formatTable(['', 'ours', 'against', 'theirs', 'ratio', 'target'], rows));
