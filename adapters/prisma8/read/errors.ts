// PostgreSQL's errors quote stored keys, and Prisma shows its middleware no error. So they are scrubbed as pg receives them.

import type { Client, Pool, PoolConfig } from 'pg';
import { scrubError } from '../../kit/index.js';
import { packages } from '../patches/packages.js';
import { PATCHES } from '../patches/table.js';
import { type Binding, urlSettingsOf } from '../write/sessions.js';

/** Those of the pool that Prisma makes for a URL. */
const POOL_DEFAULTS = { connectionTimeoutMillis: 20_000, idleTimeoutMillis: 30_000 };

const scrubbed = new WeakSet<object>();

function scrubClient(client: object): void {
  if (scrubbed.has(client)) return;
  scrubbed.add(client);
  (client as Client).connection.prependListener('errorMessage', (error: unknown) => scrubError(error));
}

/** The binding to give Prisma. A URL becomes a pool, which is added to `ownPools` for the caller to end. */
export function scrubbingErrors(
  given: Binding,
  poolOptions: PoolConfig | undefined,
  ownPools: Pool[],
): Binding {
  PATCHES.check({ Client: new (packages().pg.Client)() });
  let source = given.pg ?? given.binding?.pool ?? given.binding?.client;
  const settings = source ? undefined : urlSettingsOf(given);
  if (settings) {
    const pool = new (packages().pg.Pool)({ ...POOL_DEFAULTS, ...poolOptions, ...settings });
    ownPools.push(pool.on('error', () => {}));
    source = pool;
  }
  if (source && 'totalCount' in source) (source as Pool).on('acquire', scrubClient);
  else if (source) scrubClient(source);
  return { url: undefined, password: undefined, binding: undefined, pg: source };
}
