import 'reflect-metadata';
import { withKeys } from 'keyflake/typeorm';
import { DataSource } from 'typeorm';
import { onTestFinished } from 'vitest';

export function connectionOptions(url) {
  if (url.startsWith('sqlite:')) return { type: 'better-sqlite3', database: url.slice('sqlite:'.length) };
  return url.startsWith('mysql:')
    ? { type: 'mysql', url, extra: { allowPublicKeyRetrieval: true } }
    : { type: 'postgres', url };
}

export async function openDataSource(url, entities, options = {}, keyOptions = {}) {
  const dataSource = new DataSource(
    withKeys({ ...connectionOptions(url), entities, synchronize: true, ...options }, keyOptions),
  );
  onTestFinished(async () => {
    if (dataSource.isInitialized) await dataSource.destroy();
  });
  return dataSource.initialize();
}

export async function pendingMigration(dataSource) {
  return (await dataSource.driver.createSchemaBuilder().log()).upQueries.map(({ query }) => query);
}
