// What `doctor` reports.
import type { Table } from '../../adapters/catalog/catalog.js';

export const SEVERITIES = ['serious', 'warning', 'note'] as const;

export interface Finding {
  severity: (typeof SEVERITIES)[number];
  /** Stable across releases. */
  check: string;
  subject: string;
  problem: string;
  cure: string;
  /** A migration that completes the cure. advice.ts tries it, and writes its command. */
  migration?: Migration;
}

export interface Migration {
  table: Table;
  to: 'snowflake' | 'ticket';
  /** A column that holds the table's keys with no foreign key. It is only widened. */
  also?: string;
  prefersOnline?: boolean;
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
