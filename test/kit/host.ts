import Database from 'better-sqlite3';
import { createKeys, keySpec, sqlAccess } from 'keyflake/kit';
import { memoryStore } from 'keyflake/stores';
import { onTestFinished, vi } from 'vitest';

export const key = (choice, facts) => ({ key: keySpec(choice, 'The key'), ...facts });

/** The least that an adapter is: entities as plain data, on a SQLite database in memory. */
export function openKeys(entities, { options, host, ddl = '', store = memoryStore() } = {}) {
  const db = new Database().exec(ddl);
  const statements = [];
  const session = {
    dialect: 'sqlite',
    transaction: undefined,
    async query(text, values) {
      if (!text.includes('pragma_table_')) statements.push(text);
      const statement = db.prepare(text);
      return statement.reader ? statement.all(values) : statement.run(values) && [];
    },
  };
  const describe = vi.fn((name) => ({ name, properties: entities[name] }));
  const keys = createKeys(
    {
      client: db,
      entities: () => Object.keys(entities),
      describe,
      store: async () => store,
      access: () => sqlAccess(session),
      ...host,
    },
    options,
  );
  onTestFinished(keys.close);
  const rowsOf = (entity, rows, more) =>
    rows.map((row) => ({
      entity,
      get: (name) => row[name],
      set: (name, value) => Object.assign(row, { [name]: value }),
      ...more,
    }));
  const insert = (entity, rows, write = () => rows) => keys.insert(rowsOf(entity, rows), undefined, write);
  return { keys, handle: keys.handle, db, store, session, statements, describe, rowsOf, insert };
}
