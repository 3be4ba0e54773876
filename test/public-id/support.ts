import { inspect } from 'node:util';
import { createPublicIds } from 'keyflake';

export const secret = crypto.getRandomValues(new Uint8Array(32));

export const idsOf = (entity, more) => createPublicIds({ entity, kind: 'snowflake', secret, ...more });

/** What a call throws or rejects with. Drizzle wraps keyflake's own errors. */
export const failureOf = (run) =>
  Promise.resolve()
    .then(run)
    .then(
      () => 'no error',
      (error) => (error.cause?.name === 'KeyflakeError' ? error.cause : error),
    );

/** All that a logger would print of a value, less the stack's frames. */
export const printed = (value) => inspect(value, { depth: 8 }).replace(/^\s+at .*$/gm, '');
