// All writers of a table must use one store. The default store of a database from before 2.0, and any on MySQL, follows
// its client's schema. So a table outside that schema may be written under another store too.
import { KeyflakeError, show } from '../../../src/errors.js';
import { callStore } from '../../../src/store/call-store.js';
import { locationOf } from '../../stores/facts.js';
import { OWN_SCHEMA } from '../../stores/schema.js';
import type { KeyField } from '../declare/field.js';
import type { ClientStore } from './client-store.js';

/** For a client that uses its default store. `schema` is where the table has turned out to be. */
export async function refuseOtherStore(
  field: KeyField,
  schema: string | undefined,
  clientStore: ClientStore,
): Promise<void> {
  if (schema === undefined) return;
  const link = await clientStore.link();
  const location = await locationOf(link);
  if (!location || location.schema === schema) return;
  const others = await callStore(link, location.otherStores);
  // Every client finds a store in one of these two, so it is no tenant's.
  const isCommon = location.schema === OWN_SCHEMA || location.schema === 'public';
  const rival = others.includes(schema) || isCommon ? others.find((other) => other === schema) : others[0];
  if (rival === undefined) return;
  throw new KeyflakeError(
    'TWO_STORES',
    `${field.label} lies in ${show(schema)}, outside this client's store, and there is another store in ${show(rival)}. Writers that use different ones repeat keys. Give all the writers of this table one: store: postgresStore(pool, { schema }), or mysqlStore() of a pool on one database.`,
  );
}
