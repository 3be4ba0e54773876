import type { DataSourceOptions } from 'typeorm';
import { checkKeyOptions, type KeyOptions } from '../kit/index.js';
import { OPTIONS } from './set-up.js';

/** Wraps the options of a data source whose entities have keyflake keys. */
export function withKeys<Options extends Partial<DataSourceOptions>>(
  options: Options,
  keyOptions?: KeyOptions,
): Options {
  const checked = checkKeyOptions(keyOptions, 'withKeys()');
  // In a function, so that logging the data source shows no secret.
  return { ...options, [OPTIONS]: () => checked };
}
