import { sql } from '../support/statement.js';

const TENANTS = 12;
// Fewer worker ids than tenants, so that some tenants of one process must hold the same one.
const LEASE = { layout: { sequenceBits: 5 }, workerIds: { max: 7 } };

/** One process serves each tenant from a store in the tenant's own schema. */
export async function tenants(fleet, database) {
  const schemas = Array.from({ length: TENANTS }, (_, index) => `tenant_${index}`);
  await sql(database.url, schemas.map((schema) => `CREATE SCHEMA ${schema}`).join(';'));
  const urls = schemas.map((schema) => `${database.url}?schema=${schema}`);
  const workers = [fleet.start({ urls, lease: LEASE, batch: 64 })];
  await fleet.allWork(workers, 'at the start');
  await fleet.pause(4000);
  await fleet.shutDown(workers);
  return `one process, ${TENANTS} tenants with a store each`;
}
