export const SEVERITIES = ['serious', 'warning', 'note'] as const;

export interface Finding {
  severity: (typeof SEVERITIES)[number];
  /** Stable across releases. */
  check: string;
  subject: string;
  problem: string;
  cure: string;
}

export const percent = (part: bigint | number, whole: bigint | number) =>
  Math.floor((Number(part) / Number(whole)) * 100);

export interface Examination {
  findings: Finding[];
  /** Whether the database has keyflake's tables. */
  hasStore: boolean;
  /** How many tables or collections were examined. */
  tables: number;
}
