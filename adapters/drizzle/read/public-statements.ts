// What is learnt of a statement on public columns while it is built, and is needed again when it runs.

import { type Column, is, isTable, type Query, SQL, StringChunk, type Table } from 'drizzle-orm';
import { releaseWide } from '../../kit/index.js';
import { definitionOf, keyTypesOf } from '../declare/definitions.js';
import { type Builder, decoderOf } from '../patches/internals.js';
import { type Flavour, PATCHES, relationalBuilders } from '../patches/table.js';
import { collectingSent, publicColumns } from './public-state.js';
import { keyIn, type Selection } from './selections.js';

/** A relational query's selection. Drizzle 0.x calls a name `tsKey`. */
export type NestedSelection = { field: unknown; key?: string; tsKey?: string; selection?: NestedSelection }[];

export interface PublicStatement {
  /** The columns of each row, in order. */
  selection?: Selection;
  nested?: NestedSelection;
  /** Set for an insert, an update or a delete. */
  write?: Write;
  /** The public id of each key among its parameters. */
  sent: Map<unknown, string>;
}

export interface Write {
  /** The table of an insert, if its primary key is public. */
  key?: { name: string; column: Column };
  /** It may insert no row. */
  mayBeSkipped: boolean;
}

const { bySql, byQuery } = releaseWide('drizzle-statements', () => ({
  bySql: new WeakMap<object, Omit<PublicStatement, 'sent'>>(),
  byQuery: new WeakMap<Query, PublicStatement>(),
}));

export const statementOf = (query: Query) => byQuery.get(query);

export function notePublicStatements(builder: Builder, flavour: Flavour): void {
  /** One for each statement that is being built. Its own selection is the first that is built within it. */
  const building: { selection?: Selection }[] = [];

  PATCHES.wrap<Builder, [Selection]>(builder, 'Dialect.buildSelection', (_, args, build) => {
    const current = building.at(-1);
    if (current) current.selection ??= args[0];
    if (current) for (const { field } of args[0]) decodeLoneColumn(field);
    return build(...args);
  });

  for (const name of [
    'buildSelectQuery',
    'buildInsertQuery',
    'buildUpdateQuery',
    'buildDeleteQuery',
  ] as const) {
    PATCHES.wrap<Builder, [WriteConfig], { sql?: SQL }>(builder, `Dialect.${name}`, (_, args, build) => {
      if (!publicColumns.exist) return build(...args);
      const facts = {
        write: name === 'buildSelectQuery' ? undefined : writeOf(args[0], name === 'buildInsertQuery'),
      };
      building.push(facts as object);
      try {
        const built = build(...args);
        // On MySQL, an insert comes with the ids that Drizzle has made.
        bySql.set(is(built, SQL) ? built : (built.sql as SQL), facts);
        return built;
      } finally {
        building.pop();
      }
    });
  }

  for (const name of relationalBuilders(flavour)) {
    PATCHES.wrap<Builder, unknown[], { sql: SQL; selection: NestedSelection }>(
      builder,
      `Dialect.${name}`,
      (_, args, build) => {
        const built = build(...args);
        if (publicColumns.exist) bySql.set(built.sql, { nested: built.selection });
        return built;
      },
    );
  }

  PATCHES.wrap<Builder, [SQL], Query>(builder, 'Dialect.sqlToQuery', (_, args, render) => {
    if (!publicColumns.exist) return render(...args);
    const sent = new Map<unknown, string>();
    const query = collectingSent(sent, () => render(...args));
    byQuery.set(query, { ...bySql.get(args[0]), sent });
    return query;
  });
}

interface WriteConfig {
  table: unknown;
  onConflict?: unknown;
  ignore?: boolean;
}

function writeOf({ table, onConflict, ignore }: WriteConfig, isInsert: boolean): Write {
  const key = isInsert && isTable(table) ? keyTypesOf(table as Table).publicId : undefined;
  return { key, mayBeSkipped: !isInsert || Boolean(onConflict || ignore) };
}

/** A template that holds a public column and nothing else is that column. */
function decodeLoneColumn(field: unknown): void {
  const expression = is(field, SQL.Aliased) ? field.sql : field;
  if (!is(expression, SQL) || decoderOf(expression) !== decoderOf(new SQL([]))) return;
  const parts = expression.queryChunks.filter(
    (chunk) => !is(chunk, StringChunk) || [chunk.value].flat().join('').trim(),
  );
  const column = parts.length === 1 ? keyIn(parts[0]) : undefined;
  if (column && definitionOf(column)?.spec.isPublic) expression.mapWith(column);
}
