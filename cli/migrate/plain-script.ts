// The script that makes its changes in one go, for whichever database the plan is for.
import type { WorkerRequest } from '../../adapters/stores/sql-keys/worker.js';
import { withDefaults } from './defaults.js';
import { mysqlScript } from './mysql/script.js';
import { paddingScript } from './padding.js';
import type { Plan, Script } from './plan.js';
import { postgresScript } from './postgres/script.js';
import { sqliteScript } from './sqlite/script.js';

const SCRIPTS = { mysql: mysqlScript, postgres: postgresScript, sqlite: sqliteScript };

export async function plainScript(plan: Plan, worker: WorkerRequest): Promise<Script> {
  if (plan.isPadding) return paddingScript(plan);
  return withDefaults(plan, await SCRIPTS[plan.catalog.reader.dialect](plan), worker);
}
