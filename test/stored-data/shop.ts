// The program that every release ran to make its dumps, and that today's code runs on them.
import { DataSource, EntitySchema } from 'typeorm';

/** Published with the dumps, so it protects nothing. */
export const SECRET = 'kq3Vb8sXw1LzR7nYc5TgH0dJm2PeA9uF4oIiN6xKtWE=';

/** `version` is the release that made the tables: scopes and gapless numbers came with 1.1.0. */
export async function openShop({ keyColumn, withKeys }, url, version, options = {}) {
  const ticket = (more) => keyColumn({ kind: 'ticket', ...more }, { primary: false });
  const scoped = version !== '1.0.0' && {
    receipt: ticket({ scope: 'tenant' }),
    invoice: ticket({ scope: 'tenant', gapless: true }),
  };
  const Sale = new EntitySchema({
    name: 'sale',
    columns: { id: keyColumn('snowflake'), tenant: { type: 'int' }, number: ticket(), ...scoped },
    uniques: [{ columns: ['number'] }, ...Object.keys(scoped).map((name) => ({ columns: ['tenant', name] }))],
  });
  const place = url.startsWith('sqlite:')
    ? { type: 'better-sqlite3', database: url.slice('sqlite:'.length) }
    : { type: url.split(':')[0], url, extra: { allowPublicKeyRetrieval: true } };
  const source = await new DataSource(withKeys({ ...place, entities: [Sale], ...options })).initialize();
  return { sales: source.getRepository(Sale), close: () => source.destroy() };
}

export async function openDocuments({ keyedCollection }, db) {
  return keyedCollection(db, 'sale', { id: 'snowflake' }).then(async (sales) => ({
    sales,
    notes: await keyedCollection(db, 'note', { id: 'ticket' }),
  }));
}
