// The charts of the benchmark's page.
import type { ChartConfiguration } from 'chart.js';
import { MB, totalBytes } from './engine.js';
import type { KeyName } from './keys.js';
import type { Report } from './run.js';
import type { Result } from './summary.js';

export interface ChartPlan {
  title: string;
  heightPx: number;
  config: ChartConfiguration<'bar' | 'line', unknown[]>;
  /** Its lines are named at their ends, in place of a legend. */
  labelsEnds?: boolean;
}

// One colour for each family of key; its variants are dashed.
const COLOURS: Record<string, string> = {
  auto: '#222222',
  snowflake: '#0072b2',
  ticket: '#3b93c4',
  objectid: '#8e6bbf',
  uuidv7: '#00875f',
  uuidv1: '#b87f00',
  uuidv4: '#d55e00',
  random64: '#b8578e',
};
const COMMON = { maintainAspectRatio: false, animation: false, locale: 'en-US' } as const;
const HEADLINE: KeyName[] = ['auto-increment', 'snowflake', 'uuidv7', 'uuidv4'];
const HANDFUL = 5;

const colourOf = (key: KeyName) => COLOURS[key.split('-')[0] as string];
const axis = (text: string) => ({
  beginAtZero: true,
  title: { display: true, text },
  ticks: { maxTicksLimit: 6, format: { notation: 'compact' as const } },
});

function dashOf(key: KeyName): number[] {
  if (/-(day|orm)$/.test(key)) return [2, 3];
  return /-(text|workers|striped)$/.test(key) ? [7, 4] : [];
}

function bars(
  results: Result[],
  title: string,
  unit: string,
  value: (result: Result) => number | number[],
): ChartPlan {
  const backgroundColor = results.map((result) => colourOf(result.key));
  return {
    title,
    heightPx: 70 + results.length * 24,
    config: {
      type: 'bar',
      data: {
        labels: results.map((result) => result.key),
        // Unclipped, since the baseline's mark may lie on the end of the axis.
        datasets: [{ label: unit, data: results.map(value), backgroundColor, minBarLength: 3, clip: false }],
      },
      options: {
        ...COMMON,
        indexAxis: 'y',
        plugins: { legend: { display: false } },
        scales: { x: axis(unit), y: { ticks: { autoSkip: false } } },
      },
    },
  };
}

function growth(results: Result[], title: string): ChartPlan {
  const labelsEnds = results.length <= HANDFUL;
  const datasets = results.map(({ key, growth: points }) => ({
    label: key,
    data: points.map(({ rows, rowsPerSecond }) => ({ x: rows, y: Math.round(rowsPerSecond) })),
    borderColor: colourOf(key),
    borderDash: dashOf(key),
    borderWidth: 2,
    pointRadius: points.length > 1 ? 0 : 3,
    pointStyle: 'line',
  }));
  const rows = results[0]?.growth.at(-1)?.rows;
  return {
    title,
    heightPx: labelsEnds ? 380 : 560,
    labelsEnds,
    config: {
      type: 'line',
      data: { datasets },
      options: {
        ...COMMON,
        layout: {
          padding: { right: labelsEnds ? 12 + 7 * Math.max(...results.map(({ key }) => key.length)) : 0 },
        },
        interaction: { mode: 'nearest', intersect: false },
        plugins: {
          legend: { display: !labelsEnds, position: 'bottom', labels: { boxHeight: 0, boxWidth: 26 } },
        },
        scales: { x: { ...axis('rows in the table'), type: 'linear', max: rows }, y: axis('rows a second') },
      },
    },
  };
}

/** The charts that answer the question, and those that are there on request. */
export function charts({ results, settings }: Report): { first: ChartPlan[]; more: ChartPlan[] } {
  const readable = Object.keys(results[0]?.counters ?? {}).filter((label) =>
    results.every((result) => result.counters[label] !== null),
  );
  const more = [
    bars(results, 'Size of table and indexes', 'MB', (result) => totalBytes(result) / MB),
    ...readable.map((label) =>
      bars(
        results,
        label.charAt(0).toUpperCase() + label.slice(1),
        label,
        (result) => result.counters[label] as number,
      ),
    ),
  ];
  if (settings.rate) {
    const space = bars(
      results,
      'Space against auto-increment',
      'times the space',
      ({ sizeRatio }) => sizeRatio,
    );
    return {
      first: [space, bars(results, 'The slowest transactions', 'p99, ms', ({ batchP99Ms }) => batchP99Ms)],
      more,
    };
  }
  const headline = results.filter(({ key }) => HEADLINE.includes(key));
  const few = results.length <= HANDFUL || headline.length < 3 ? results.slice(0, HANDFUL) : headline;
  const span = ({ interval, ratio }: Result) => [interval?.low ?? ratio, interval?.high ?? ratio];
  return {
    first: [
      growth(few, 'Insert rate as the table grows'),
      bars(
        results,
        'Rate against auto-increment: a bar that spans 1 is a tie',
        'times the rate, 95% interval',
        span,
      ),
    ],
    more: few.length < results.length ? [...more, growth(results, 'Every key as the table grows')] : more,
  };
}
