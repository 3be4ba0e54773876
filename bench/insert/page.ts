import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { charts } from './charts.js';
import { notes, type TextTable, tables } from './presentation.js';
import type { Report } from './run.js';

const STYLE = `
  body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 1100px; margin: 0 auto; padding: 16px }
  h1 { font-size: 1.6em; line-height: 1.2 } h2 { font-size: 1.1em; margin: 24px 0 8px }
  .charts { display: grid; gap: 0 32px; grid-template-columns: repeat(auto-fit, minmax(min(420px, 100%), 1fr)) }
  .charts section { min-width: 0 } .charts section:first-child { grid-column: 1 / -1 }
  .charts div { position: relative } .scroll { overflow-x: auto }
  table { border-collapse: collapse; width: 100%; white-space: nowrap; font-variant-numeric: tabular-nums }
  th, td { padding: 3px 10px; text-align: right; border-bottom: 1px solid #ddd }
  tr > :first-child { text-align: left; position: sticky; left: 0; background: white }`;

const text = (value: string) => value.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

function tableHtml({ title, head, rows }: TextTable): string {
  const row = (tag: string, cells: string[]) =>
    `<tr>${cells.map((cell) => `<${tag}>${text(cell)}</${tag}>`).join('')}</tr>`;
  return `<h2>${text(title)}</h2><div class="scroll"><table>${row('th', head)}${rows.map((cells) => row('td', cells)).join('')}</table></div>`;
}

/** One page that needs no network: Chart.js is written into it. */
export async function renderPage(report: Report): Promise<string> {
  const root = dirname(createRequire(import.meta.url).resolve('keyflake/package.json'));
  const library = await readFile(join(root, 'dist/chart.js'), 'utf8');
  const plans = charts(report);
  const title = text(`What a primary key does to ${report.engine.name} ${report.engine.version}`);
  const [verdict = '', ...method] = notes(report);
  const sections = plans.map(
    (plan) =>
      `<section><h2>${text(plan.title)}</h2><div style="height: ${plan.heightPx}px"><canvas role="img" aria-label="${text(plan.title)}"></canvas></div></section>`,
  );
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${STYLE}</style>
<h1>${title}</h1>
<p>${text(verdict)}</p>
<div class="charts">${sections.join('\n')}</div>
${tables(report).map(tableHtml).join('\n')}
<h2>Settings and versions</h2>
<ul>${method.map((note) => `<li>${text(note)}</li>`).join('')}</ul>
<script>${library}</script>
<script>
const configs = ${JSON.stringify(plans.map((plan) => plan.config)).replaceAll('<', '\\u003c')};
document.querySelectorAll('canvas').forEach((canvas, index) => new Chart(canvas, configs[index]));
</script>
</html>
`;
}
