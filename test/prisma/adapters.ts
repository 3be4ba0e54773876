import * as sqlite from '@prisma/adapter-better-sqlite3';
import { PrismaMariaDb } from '@prisma/adapter-mariadb';
import { PrismaPg } from '@prisma/adapter-pg';

// Prisma 6 spells it in the second way.
const PrismaBetterSqlite3 = sqlite.PrismaBetterSqlite3 ?? sqlite.PrismaBetterSQLite3;

/** Pools have two connections. */
export const ADAPTERS = {
  sqlite: (url) => new PrismaBetterSqlite3({ url: url.replace('sqlite:', 'file:'), timeout: 60_000 }),
  mysql: (url) => new PrismaMariaDb(`${url}${url.includes('?') ? '&' : '?'}connectionLimit=2`),
  postgres: (url) => new PrismaPg({ connectionString: url, max: 2 }),
};
