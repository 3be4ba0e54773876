import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import { type DatabaseUrl, parseDatabaseUrl } from '../../adapters/stores/database-url.js';
import { drivers } from '../../adapters/stores/open.js';
import { KeyflakeError } from '../../src/errors.js';
import { startMysqld } from '../servers/mysqld.js';
import { startPostgres } from '../servers/postgres.js';
import type { Engine, Settings } from './engine.js';
import { mysqlEngine } from './engines/mysql.js';
import { postgresEngine } from './engines/postgres.js';
import { sqliteEngine } from './engines/sqlite.js';

export interface Target {
  kind: DatabaseUrl['kind'];
  /** Absent for a scratch file or a throwaway server. */
  location?: string;
}

/** InnoDB's smallest buffer pool is 5 MB. */
const SERVER_CACHE_MB = 5;
const SQLITE_CACHE_MB = 2;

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
  if (kind === 'mongodb')
    throw refuse('The benchmark runs on SQLite, MySQL and PostgreSQL. Give --db one of those.');
  if (kind === 'sqlite') {
    if (settings.writers > 1)
      throw refuse('SQLite has one writer at a time. Use --writers with MySQL or PostgreSQL.');
    return sqliteEngine(location ? dirname(location) : tmpdir(), options.cache ?? SQLITE_CACHE_MB, settings);
  }
  const connect = (url: string, enableCounters: boolean) =>
    kind === 'mysql' ? mysqlEngine(url, enableCounters, settings) : postgresEngine(url, settings);
  if (location) {
    if (options.cache)
      throw refuse(
        `--cache would resize your server's own cache. Raise --rows, or use --db ${kind} for a throwaway server.`,
      );
    return connect(location, options.enableCounters);
  }

  await drivers[kind]();
  const cache = options.cache ?? SERVER_CACHE_MB;
  const server = await (kind === 'mysql'
    ? startMysqld([`--innodb-buffer-pool-size=${cache}M`, '--innodb-buffer-pool-chunk-size=1M'])
    : startPostgres(['-c', `shared_buffers=${cache}MB`]));
  const engine = await connect(server.url, true).catch((error) =>
    server.stop().then(() => Promise.reject(error)),
  );
  return { ...engine, close: () => engine.close().finally(() => server.stop()) };
}
