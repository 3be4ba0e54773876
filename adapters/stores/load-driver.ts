// Loads a driver that the user may not have installed.
import { detailsOf, KeyflakeError } from '../../src/errors.js';

/** Drivers are optional peers. The name is a variable, so that no bundler asks for one that is not in use. */
export async function loadDriver<T>(name: string, toInstall = name): Promise<T> {
  try {
    return await import(/* webpackIgnore: true */ /* @vite-ignore */ name);
  } catch (cause) {
    if (!`${detailsOf(cause).code}`.endsWith('MODULE_NOT_FOUND')) throw cause;
    throw new KeyflakeError(
      'DRIVER_MISSING',
      `This database needs its driver. Run: npm install ${toInstall}`,
      {
        cause,
      },
    );
  }
}
