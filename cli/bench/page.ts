// The benchmark's report as HTML.
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { type ChartPlan, charts } from './charts.js';
import { notes, type TextTable, tables } from './presentation.js';
import type { Report } from './run.js';

const STYLE = `
  body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 1100px; margin: 0 auto; padding: 16px }
  h1 { font-size: 1.6em; line-height: 1.2 } h2 { font-size: 1.1em; margin: 24px 0 8px }
  .verdict { font-size: 1.1em; max-width: 50em } .verdict:first-of-type { font-weight: 600 }
  .charts { display: grid; gap: 0 32px; grid-template-columns: repeat(auto-fit, minmax(min(420px, 100%), 1fr)) }
  section { min-width: 0 } section div { position: relative } .scroll { overflow-x: auto }
  summary { margin: 20px 0; font-size: 1.1em; font-weight: 600; cursor: pointer }
  table { border-collapse: collapse; width: 100%; white-space: nowrap; font-variant-numeric: tabular-nums }
  th, td { padding: 3px 10px; text-align: right; border-bottom: 1px solid #ddd }
  tr > :first-child { text-align: left; position: sticky; left: 0; background: white }`;

/** Names each line at its end, from the lowest up, so that no two names overlap. */
const DRAW = `const endLabels = { id: 'endLabels', afterDraw(chart) {
  const ends = chart.data.datasets.map((set, at) => ({ set, y: chart.getDatasetMeta(at).data.at(-1).y }));
  let free = chart.chartArea.bottom;
  for (const { set, y } of ends.sort((a, b) => b.y - a.y)) {
    free = Math.min(free, y);
    Object.assign(chart.ctx, { fillStyle: set.borderColor, font: '600 12px system-ui', textAlign: 'left', textBaseline: 'middle' });
    chart.ctx.fillText(set.label, chart.chartArea.right + 6, free);
    free -= 14;
  }
} };
document.querySelectorAll('canvas').forEach((canvas, at) =>
  new Chart(canvas, { ...plans[at].config, plugins: plans[at].labelsEnds ? [endLabels] : [] }));`;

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
  const { first, more } = charts(report);
  const title = text(`What a primary key does to ${report.engine.name} ${report.engine.version}`);
  const section = (plan: ChartPlan) =>
    `<section><h2>${text(plan.title)}</h2><div style="height: ${plan.heightPx}px"><canvas role="img" aria-label="${text(plan.title)}"></canvas></div></section>`;
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${STYLE}</style>
<h1>${title}</h1>
${report.verdict.map((sentence) => `<p class="verdict">${text(sentence)}</p>`).join('\n')}
${first.map(section).join('\n')}
<details><summary>More charts</summary><div class="charts">${more.map(section).join('\n')}</div></details>
<details><summary>All figures</summary>${tables(report).map(tableHtml).join('\n')}</details>
<h2>Settings and versions</h2>
<ul>${notes(report)
    .map((note) => `<li>${text(note)}</li>`)
    .join('')}</ul>
<script>${library}</script>
<script>
const plans = ${JSON.stringify([...first, ...more]).replaceAll('<', '\\u003c')};
${DRAW}
</script>
</html>
`;
}
