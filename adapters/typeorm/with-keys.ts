import type { DataSourceOptions } from 'typeorm';
import { checkKeyOptions, type KeyOptions } from '../kit/index.js';
import { OPTIONS } from './set-up.js';

/** Wraps the options of a data source whose entities have keyflake keys. */
export function withKeys<Options extends Partial<DataSourceOptions>>(
  options: Options,
  keyOptions?: KeyOptions,
): Options {
  return { ...options, [OPTIONS]: checkKeyOptions(keyOptions, 'withKeys()') };
}
