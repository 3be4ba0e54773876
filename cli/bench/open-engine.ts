// Connects the benchmark to the user's database, or starts a throwaway one.
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import { parseDatabaseUrl } from '../../adapters/stores/database-url.js';
import { drivers } from '../../adapters/stores/open.js';
import { KeyflakeError } from '../../src/errors.js';
import type { Engine, Settings, Target } from './engine.js';
import { mongodbEngine } from './engines/mongodb.js';
import { mysqlEngine } from './engines/mysql.js';
import { postgresEngine } from './engines/postgres.js';
import { sqliteEngine } from './engines/sqlite.js';
import { startMongod } from './servers/mongod.js';
import { mysqldIsMariadb, startMysqld } from './servers/mysqld.js';
import { startPostgres } from './servers/postgres.js';

/** About the least that each works with. */
const CACHE_MB = { sqlite: 2, mysql: 5, postgres: 5, mongodb: 16 };

export function targetOf(db: string): Target {
  const bare = /^\s*\w+\s*$/.test(db);
  const { kind, location } = parseDatabaseUrl(bare ? `${db.trim()}://localhost` : db);
  return bare ? { kind } : { kind, location };
}

export async function openEngine(
  { kind, location }: Target,
  settings: Settings,
  options: { cache?: number; enableCounters: boolean },
): Promise<Engine> {
  const refuse = (message: string) => new KeyflakeError('INVALID_OPTION', message);
  if (kind === 'sqlite') {
    if (settings.writers > 1 && !settings.rate)
      throw refuse('SQLite has one writer at a time. Use --writers with --rate, or with another database.');
    return connectEngine({ kind, location, cache: options.cache }, settings);
  }
  const connect = (url: string, enableCounters: boolean) =>
    connectEngine({ kind, location: url }, settings, enableCounters);
  if (location) {
    if (options.cache)
      throw refuse(
        `--cache would resize your server's own cache. Raise --rows, or use --db ${kind} for a throwaway server.`,
      );
    return connect(location, options.enableCounters);
  }

  await drivers[kind]();
  // MySQL raises a pool that is too small; MariaDB does not start.
  const least = kind === 'mysql' && mysqldIsMariadb() ? 8 : 0;
  const cache = Math.max(least, options.cache ?? CACHE_MB[kind]);
  const server = await {
    mysql: () => startMysqld([`--innodb-buffer-pool-size=${cache}M`, '--innodb-buffer-pool-chunk-size=1M']),
    postgres: () => startPostgres(['-c', `shared_buffers=${cache}MB`]),
    mongodb: () => startMongod([`--wiredTigerEngineConfigString=cache_size=${cache}M`]),
  }[kind]();
  const engine = await connect(server.url, true).catch((error) =>
    server.stop().then(() => Promise.reject(error)),
  );
  return { ...engine, close: () => engine.close().finally(() => server.stop()) };
}

export function connectEngine(
  { kind, location = '', cache }: Target,
  settings: Settings,
  enableCounters = false,
): Promise<Engine> {
  switch (kind) {
    case 'sqlite':
      return sqliteEngine(location ? dirname(location) : tmpdir(), cache ?? CACHE_MB.sqlite, settings);
    case 'mysql':
      return mysqlEngine(location, enableCounters, settings);
    case 'postgres':
      return postgresEngine(location, settings);
    case 'mongodb':
      return mongodbEngine(location, settings);
  }
}
