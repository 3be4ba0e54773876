/** The range that holds a ratio, with 95% confidence. */
export interface Interval {
  low: number;
  high: number;
}

/** Student's t at 95%, by degrees of freedom from 1. Beyond the list, the last errs on the wide side. */
const T = [12.71, 4.3, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.2, 2.18, 2.16, 2.14, 2.13];

const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;

export const geometricMean = (values: number[]) => Math.exp(mean(values.map(Math.log)));

/** The interval round `ratio`, from ratios that were each measured under like conditions. Null for fewer than two. */
export function intervalOf(ratio: number, samples: number[]): Interval | null {
  if (samples.length < 2) return null;
  const logs = samples.map(Math.log);
  const centre = mean(logs);
  const error = Math.sqrt(mean(logs.map((each) => (each - centre) ** 2)) / (logs.length - 1));
  const factor = Math.exp(error * (T[Math.min(logs.length - 2, T.length - 1)] as number));
  return { low: ratio / factor, high: ratio * factor };
}
