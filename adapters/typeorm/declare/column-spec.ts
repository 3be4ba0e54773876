// Carries a decorator's checked choice to each data source that reads its entity.
import type { ValueTransformer } from 'typeorm';
import { type KeySpec, releaseWide } from '../../kit/index.js';
import type { ColumnMetadata } from '../patches/internals.js';

/** A key's spec, with the options that only TypeORM's columns have. */
export type ColumnSpec = KeySpec & {
  binary: boolean;
  swapTime: boolean;
  early: boolean;
  /** The column is an integer of 32 bits. */
  isInt: boolean;
  /** The user's own, which stand between the key and the property. */
  transformers: ValueTransformer[];
};

const SPEC = releaseWide('typeorm-spec', () => Symbol('keyflake'));

/** The transformer is the one option that reaches a column's metadata from decorators and schemas alike. */
export function markAsKey(spec: ColumnSpec): ValueTransformer {
  const unchanged = (value: unknown) => value;
  return Object.assign({ to: unchanged, from: unchanged }, { [SPEC]: spec });
}

export function specOf({ transformer }: Pick<ColumnMetadata, 'transformer'>): ColumnSpec | undefined {
  return (transformer as Record<symbol, ColumnSpec> | undefined)?.[SPEC];
}
