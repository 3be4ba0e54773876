// Confidence intervals for the benchmark's ratios.

/** The range that holds a ratio, with 95% confidence. */
export interface Interval {
  low: number;
  high: number;
}

/** How far the logarithm of a figure strays by chance, and from how many free observations that is known. */
export interface Noise {
  variance: number;
  freedom: number;
}

/** Student's t at 95%, by degrees of freedom from 1. Beyond the list, the last errs on the wide side. */
const T = [12.71, 4.3, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.2, 2.18, 2.16, 2.14, 2.13];

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const mean = (values: number[]) => sum(values) / values.length;
const centred = (values: number[]) => values.map((value) => value - mean(values));
const logsOf = (series: number[][]) => series.map((values) => centred(values.map(Math.log)));

export const geometricMean = (values: number[]) => Math.exp(mean(values.map(Math.log)));

function noiseIn(residues: number[][], freedom: number): Noise {
  return { variance: sum(residues.flat().map((each) => each ** 2)) / freedom, freedom };
}

/** From series that each repeat one measurement. Pooling them is what makes a few rounds enough. */
export function noiseOf(series: number[][]): Noise {
  return noiseIn(logsOf(series), series.flat().length - series.length);
}

/** As `noiseOf`, less what the series share at each position, which a ratio of two of them cancels. */
export function pairedNoiseOf(series: number[][]): Noise {
  const logs = logsOf(series);
  const positions = (logs[0] ?? []).map((_, at) => centred(logs.map((values) => values[at] as number)));
  return noiseIn(positions, (series.length - 1) * (positions.length - 1));
}

/** Round the ratio of two means, each of `counts` measurements. Null when the noise is unknown. */
export function intervalOf(
  ratio: number,
  { variance, freedom }: Noise,
  counts: [number, number],
): Interval | null {
  const t = T[Math.min(freedom, T.length) - 1];
  if (t === undefined) return null;
  const factor = Math.exp(t * Math.sqrt(variance * sum(counts.map((count) => 1 / count))));
  return { low: ratio / factor, high: ratio * factor };
}
