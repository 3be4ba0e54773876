// `withKeys` for TypeORM.
import type { DataSource, DataSourceOptions } from 'typeorm';
import { checkKeyOptions, type KeyOptions, releaseWide } from '../kit/index.js';
import { CLASSES, PATCHES } from './patches/table.js';

const OPTIONS = releaseWide('typeorm-options', () => Symbol('keyflake'));

/**
 * Wraps the options of a data source whose entities have keyflake keys.
 *
 * @example
 * new DataSource(withKeys({ type: 'postgres', url, entities }, { publicIds: { secret } }));
 */
export function withKeys<Options extends Partial<DataSourceOptions>>(
  options: Options,
  keyOptions?: KeyOptions,
): Options {
  const checked = checkKeyOptions(keyOptions, 'withKeys()');
  PATCHES.check(CLASSES);
  // In a function, so that logging the data source shows no secret.
  return { ...options, [OPTIONS]: () => checked };
}

export function keyOptionsOf({ options }: DataSource): KeyOptions | undefined {
  return (options as unknown as Record<symbol, () => KeyOptions>)[OPTIONS]?.();
}
