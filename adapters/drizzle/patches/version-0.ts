// Where Drizzle 0.40 to 0.45 keep what 1.0 keeps elsewhere.

import { is, One, Table } from 'drizzle-orm';
import { requirePart } from '../../kit/index.js';
import type { SqlDialect } from '../../stores/index.js';
import { type Database, isDeclaredView } from './internals.js';
import type { Release } from './release.js';
import { PATCHES } from './table.js';

export function version0({ dialect: builder, _ }: Database, dialect: SqlDialect): Release {
  const casing = PATCHES.require(builder.casing, 'Dialect.casing');
  const schema = requirePart(_.fullSchema, 'db._.fullSchema', PATCHES.versions);
  return {
    dialect,
    isOne: false,
    tables: Object.values(schema).filter((each) => is(each, Table)),
    views: Object.values(schema).filter(isDeclaredView),
    columnName: (column) => casing.getColumnCasing(column),
    relationsOf(table) {
      const own = Object.values(_.schema ?? {}).find(({ tsName }) => schema[tsName] === table);
      return Object.entries(own?.relations ?? {}).map(([name, relation]) => {
        const config = is(relation, One) ? relation.config : undefined;
        const link = config && { columns: config.fields, foreignColumns: config.references };
        return { name, table: relation.referencedTable, link };
      });
    },
    readRowsNow: (session, query) => session.prepareQuery(query, undefined, 'all', false).all?.(),
    // Each driver wraps the rows in its own way.
    async readRows(session, query) {
      const result = await session
        .prepareQuery(query, undefined, dialect === 'sqlite' ? 'all' : undefined, false)
        .execute();
      const { rows } = result as { rows?: unknown };
      return rows ?? (dialect === 'mysql' ? (result as unknown[])[0] : result);
    },
  };
}
