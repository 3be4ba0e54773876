// What the benchmark needs of a database. Each has a file in engines/.
import { randomBytes } from 'node:crypto';
import type { DatabaseUrl } from '../../adapters/stores/database-url.js';
import type { BenchKey, KeyValue } from './keys.js';

export interface Target {
  kind: DatabaseUrl['kind'];
  /** Absent for a scratch file or a throwaway server. */
  location?: string;
  /** SQLite only, in MB. */
  cache?: number;
}

export interface Settings {
  rows: number;
  batch: number;
  payload: number;
  index: boolean;
  writers: number;
  repeats: number;
  /** Rows a second, from `writers` processes. Absent for one process at full speed. */
  rate?: number;
  stripeBits?: number;
}

/** Null is a figure that this account or system cannot read. */
export type Figure = number | null;

export interface Sizes {
  tableBytes: number;
  indexBytes: number;
  /** Of the primary key's B-tree, from 0 to 1. */
  pageFill: Figure;
  /** Where space is taken in large steps: what of it holds rows. */
  usedBytes?: number;
}

export const totalBytes = ({ tableBytes, indexBytes }: Sizes) => tableBytes + indexBytes;

export interface Row {
  key: KeyValue;
  customer: number;
}

export interface BenchTable {
  /** By which another process opens it. */
  name: string;
  /** How the rows are stored, for the report. */
  storage: string;
  /** Builds the statement; calling the result runs it. Only that call is timed. */
  prepareInsert(rows: Row[], writer: number): () => unknown;
  /** Where checkpoints are ours to run: the next, if it is due or `isLast`. */
  dueCheckpoint?(isLast: boolean): (() => unknown) | undefined;
  /** Reads whole rows by key, and returns how many it found. */
  read(keys: KeyValue[]): Promise<number>;
  /** Where the database makes keys that cannot be guessed. */
  newestKeys?(count: number): Promise<KeyValue[]>;
  count(): Promise<number>;
  /** Running totals by label. The report shows how far they moved during the inserts. */
  counters(): Promise<Record<string, Figure>>;
  sizes(): Promise<Sizes>;
  drop(): Promise<void>;
}

export interface Engine {
  name: string;
  version: string;
  /** Where other processes find it. */
  target: Target;
  cacheBytes: number;
  /** Whether each table has a cache and a log of its own, so that none pays for another's writes. */
  isolatesTables?: boolean;
  /** Settings that bear on the result, and how to read the figures. */
  notes: string[];
  /** Makes a new table, unless it is given the name of one. */
  openTable(key: BenchKey, existing?: string): Promise<BenchTable>;
  close(): Promise<void>;
}

export const MB = 2 ** 20;

/** Created without IF NOT EXISTS, so that only a table made here is ever dropped. */
export function freshTableName(): string {
  return `keyflake_bench_${randomBytes(6).toString('hex')}`;
}

export function payloadOf({ payload }: Settings): string {
  return randomBytes(payload).toString('hex').slice(0, payload);
}
