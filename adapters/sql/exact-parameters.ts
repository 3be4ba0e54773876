// Has an old mysql2 send a 64-bit integer without rounding it.
import { MAX_SAFE } from '../../src/input/integer-id.js';
import { onceFor } from '../patching/wrap-method.js';

type Format = (this: MysqlClient, sql: string, values: unknown, timeZone?: string) => string;

interface MysqlConfig {
  queryFormat?: Format;
  connectionConfig?: MysqlConfig;
}

/** A mysql2 pool or connection, or its wrapper for promises. */
interface MysqlClient {
  pool?: MysqlClient;
  connection?: MysqlClient;
  config: MysqlConfig;
  format: Format;
  escapeId?: unknown;
}

/**
 * Older versions of mysql2 put a bigint in quotes, and MySQL then compares it as a double. This has them write
 * one that a double cannot hold as its digits, as newer ones do. Other drivers are left alone.
 */
export function bindIntegersExactly(client: object): void {
  const given = client as MysqlClient;
  const own = given.pool ?? given.connection ?? given;
  if (!own.escapeId || !own.config || !own.format) return;
  const config = own.config.connectionConfig ?? own.config;
  onceFor(config, 'exact-parameters', () => {
    if (own.format('?', [1n]) !== "'1'") return;
    const { queryFormat: usual } = config;
    config.queryFormat = function (sql, values) {
      // The connection's own format calls whatever is set here.
      const { queryFormat: ours } = this.config;
      this.config.queryFormat = usual;
      try {
        return this.format(sql, asDigits(values));
      } finally {
        this.config.queryFormat = ours;
      }
    };
  });
}

function asDigits(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asDigits);
  return typeof value === 'bigint' && value > MAX_SAFE ? { toSqlString: () => `${value}` } : value;
}
