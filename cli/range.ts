import type { Command } from 'commander';
import { decodeSnowflake, snowflakeRange } from '../src/snowflake/codec.js';
import { epochOption, type LayoutFlags, layoutOf, layoutOption } from './options.js';
import { print } from './output.js';

export function addRange(program: Command): void {
  program
    .command('range')
    .description('print the lowest and highest snowflake of a time span, for BETWEEN')
    .argument('<from>', 'a date or time; UTC unless it has a zone')
    .argument('<to>', 'included; a date counts to the end of its day')
    .addOption(layoutOption())
    .addOption(epochOption())
    .option('--json', 'one JSON object')
    .addHelpText(
      'after',
      `
Examples:
  keyflake range 2026-03-01 2026-03-31
  keyflake range "2026-03-05 09:00+01:00" now --json`,
    )
    .action(async (from: string, to: string, flags: LayoutFlags & { json?: boolean }) => {
      const layout = layoutOf(flags);
      const { min, max } = snowflakeRange(from, to, { layout });
      const [start, end] = [min, max].map((id) => decodeSnowflake(id, { layout }).time.toJSON());
      const json = JSON.stringify({ min: `${min}`, max: `${max}`, from: start, to: end });
      await print(flags.json ? json : `min  ${min}  ${start}\nmax  ${max}  ${end}`);
    });
}
