import { describeOn, SQL } from '../support/databases.js';
import { kyselySuite } from './suite.js';

describeOn(SQL, 'Kysely', (kind) => kyselySuite(kind, () => import('keyflake/kysely')));
