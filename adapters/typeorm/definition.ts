import type { ValueTransformer } from 'typeorm';
import { type KeySpec, releaseWide } from '../kit/index.js';
import type { ColumnMetadata } from './internals.js';

/** What a decorator says of a key, before any data source has read it. */
export interface KeyDefinition {
  spec: KeySpec;
  binary: boolean;
  swapTime: boolean;
  early: boolean;
  isInt: boolean;
  /** The user's own, which stand between the key and the property. */
  transformers: ValueTransformer[];
}

const DEFINITION = releaseWide('typeorm-definition', () => Symbol('keyflake'));

/** The transformer is the one option that reaches a column's metadata from decorators and schemas alike. */
export function markAsKey(definition: KeyDefinition): ValueTransformer {
  const unchanged = (value: unknown) => value;
  return Object.assign({ to: unchanged, from: unchanged }, { [DEFINITION]: definition });
}

export function definitionOf({
  transformer,
}: Pick<ColumnMetadata, 'transformer'>): KeyDefinition | undefined {
  return (transformer as Record<symbol, KeyDefinition> | undefined)?.[DEFINITION];
}
