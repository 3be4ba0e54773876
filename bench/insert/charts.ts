import type { ChartConfiguration } from 'chart.js';
import { MB } from './engine.js';
import type { KeyName } from './keys.js';
import type { Report, Result } from './run.js';

export interface ChartPlan {
  title: string;
  heightPx: number;
  config: ChartConfiguration;
}

// One colour for each family of key; its variants are dashed.
const COLOURS: Record<string, string> = {
  auto: '#222222',
  snowflake: '#0072b2',
  ticket: '#56b4e9',
  objectid: '#8e6bbf',
  uuidv7: '#009e73',
  uuidv1: '#e69f00',
  uuidv4: '#d55e00',
  random64: '#cc79a7',
};
const COMMON = { maintainAspectRatio: false, animation: false, locale: 'en-US' } as const;

const colourOf = (key: KeyName) => COLOURS[key.split('-')[0] as string];
const axis = (text: string) => ({ beginAtZero: true, title: { display: true, text } });

function dashOf(key: KeyName): number[] {
  if (key.endsWith('-day')) return [2, 3];
  return /-(text|workers)$/.test(key) ? [7, 4] : [];
}

export function charts({ engine, results }: Report): ChartPlan[] {
  const bars = (title: string, unit: string, value: (result: Result) => number): ChartPlan => ({
    title,
    heightPx: 70 + results.length * 24,
    config: {
      type: 'bar',
      data: {
        labels: results.map((result) => result.key),
        datasets: [
          {
            label: unit,
            data: results.map(value),
            backgroundColor: results.map((result) => colourOf(result.key)),
          },
        ],
      },
      options: {
        ...COMMON,
        indexAxis: 'y',
        plugins: { legend: { display: false } },
        scales: { x: axis(unit), y: { ticks: { autoSkip: false } } },
      },
    },
  });
  const growth: ChartPlan = {
    title: `Insert rate as the table grows, on ${engine.name}`,
    heightPx: 520,
    config: {
      type: 'line',
      data: {
        datasets: results.map(({ key, growth: points }) => ({
          label: key,
          data: points.map(({ rows, rowsPerSecond }) => ({ x: rows, y: Math.round(rowsPerSecond) })),
          borderColor: colourOf(key),
          borderDash: dashOf(key),
          borderWidth: 2,
          pointRadius: points.length > 1 ? 0 : 3,
          pointStyle: 'line',
        })),
      },
      options: {
        ...COMMON,
        interaction: { mode: 'nearest', intersect: false },
        plugins: { legend: { position: 'bottom', labels: { boxHeight: 0, boxWidth: 26 } } },
        scales: { x: { ...axis('rows in the table'), type: 'linear' }, y: axis('rows a second') },
      },
    },
  };
  const readable = Object.keys(results[0]?.counters ?? {}).filter((label) =>
    results.every((result) => result.counters[label] !== null),
  );
  return [
    growth,
    bars('Size of table and indexes', 'MB', (result) => (result.tableBytes + result.indexBytes) / MB),
    ...readable.map((label) =>
      bars(
        label.charAt(0).toUpperCase() + label.slice(1),
        label,
        (result) => result.counters[label] as number,
      ),
    ),
  ];
}
