// Reads the URL of a database, as it is given to the command.
import { KeyflakeError } from '../../src/errors.js';
import type { SqlDialect } from './dialects/dialect.js';

export interface DatabaseUrl {
  kind: SqlDialect | 'mongodb';
  /** A path for SQLite, otherwise the URL for the driver. May hold a password, so it is never shown. */
  location: string;
}

const SCHEMES: Record<string, DatabaseUrl['kind']> = {
  sqlite: 'sqlite',
  sqlite3: 'sqlite',
  file: 'sqlite',
  mysql: 'mysql',
  mariadb: 'mysql',
  postgres: 'postgres',
  postgresql: 'postgres',
  mongodb: 'mongodb',
  'mongodb+srv': 'mongodb',
};

export function parseDatabaseUrl(input: string): DatabaseUrl {
  const [, typed = '', rest = ''] =
    /^([a-z][a-z0-9+]*):(.+)$/i.exec(input.trim().replace(/^(["'])(.*)\1$/, '$2')) ?? [];
  const scheme = typed.toLowerCase();
  const kind = Object.hasOwn(SCHEMES, scheme) ? SCHEMES[scheme] : undefined;
  if (kind === 'sqlite') return { kind, location: rest.replace(/^\/\//, '') };
  const location = `${scheme}:${rest}`;
  if (kind && rest.startsWith('//') && (kind !== 'mysql' || URL.canParse(location)))
    return { kind, location };
  throw new KeyflakeError(
    'INVALID_OPTION',
    'The database URL must be sqlite:<path>, mysql://…, postgres://… or mongodb://…, with any @, / or # in the password percent-encoded.',
  );
}
