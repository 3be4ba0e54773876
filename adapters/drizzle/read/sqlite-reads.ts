// Most of SQLite's drivers round, and cannot be told not to. A cast inside a query would change its joins and its order, so only the outermost result is cast.

import { Column, is, type Query, SQL } from 'drizzle-orm';
import { quote } from '../../kit/index.js';
import { asText } from '../declare/converters.js';
import type { Builder } from '../patches/internals.js';
import { PATCHES } from '../patches/table.js';
import { isIntegerKey, partsOf, type Selection, startsWith } from './selections.js';

/** What is known of a piece of SQL that the builder has made. */
interface Built {
  fields: Selection;
  /** For a list of columns: the same with its keys cast. */
  castEach?(): SQL;
}

export function castOutermost(builder: Builder, isVersion1: boolean): void {
  const lists = new WeakMap<SQL, Built>();
  const selects = new WeakMap<SQL, Selection>();
  const nameOf = ({ field, key }: Selection[number], at: number) => {
    if (is(field, Column)) return key ?? builder.casing?.getColumnCasing(field) ?? field.name;
    return key ?? (is(field, SQL.Aliased) ? field.fieldAlias : `c${at}`);
  };

  PATCHES.wrap<Builder, [Selection, object?], SQL>(
    builder,
    'Dialect.buildSelection',
    (_, [fields, options], build) => {
      const list = build(fields, options);
      const cast = (each: Selection[number], at: number) => {
        if (!isIntegerKey(each)) return each;
        const value = is(each.field, SQL.Aliased) ? each.field.sql : each.field;
        return { fieldType: 'SQL.Aliased', field: asText(value, 'sqlite').as(nameOf(each, at)) };
      };
      if (fields.some(isIntegerKey))
        lists.set(list, { fields, castEach: () => build(fields.map(cast), options) });
      return list;
    },
  );

  PATCHES.wrap<Builder, unknown[], SQL>(builder, 'Dialect.buildSelectQuery', (_, args, build) => {
    const select = build(...args);
    const fields = fieldsOf(select);
    if (fields) selects.set(select, fields);
    return select;
  });

  if (isVersion1) {
    PATCHES.wrap<Builder, unknown[], { sql: SQL; selection: Selection }>(
      builder,
      'Dialect.buildRelationalQuery',
      (_, args, build) => {
        const built = build(...args);
        if (built.selection.some(isIntegerKey)) selects.set(built.sql, built.selection);
        return built;
      },
    );
  }

  /** A union has the selection of its first part. */
  function fieldsOf(select: SQL): Selection | undefined {
    const parts = partsOf(select);
    const own = parts.map((part) => lists.get(part)).find(Boolean);
    return own?.fields ?? (parts[0] && !startsWith(parts[0], /^with /) ? fieldsOf(parts[0]) : undefined);
  }

  function castReturning(write: SQL): SQL {
    const chunks = write.queryChunks.map((chunk) => {
      const list = is(chunk, SQL) && isClauseOfList(chunk) && lists.get(chunk.queryChunks[1] as SQL);
      return list ? new SQL([chunk.queryChunks[0], list.castEach?.()]) : chunk;
    });
    return chunks.every((chunk, at) => chunk === write.queryChunks[at]) ? write : new SQL(chunks);
  }

  PATCHES.wrap<Builder, [SQL, unknown?], Query>(
    builder,
    'Dialect.sqlToQuery',
    (_, [statement, source], render) => {
      const fields = selects.get(statement);
      if (!fields) return render(castReturning(statement), source);
      const query = render(statement, source);
      const outer = fields.map(
        (each, at) =>
          `${isIntegerKey(each) ? `cast(c${at} as text)` : `c${at}`} as ${quote('sqlite', nameOf(each, at))}`,
      );
      return {
        ...query,
        sql: `with keyflake_rows(${fields.map((_, at) => `c${at}`)}) as (${query.sql}) select ${outer} from keyflake_rows`,
      };
    },
  );
}

/** RETURNING is the one clause that is a word and a list, with nothing after but, in 0.x, an empty chunk. */
function isClauseOfList({ queryChunks }: SQL): boolean {
  return queryChunks.length <= 3 && is(queryChunks[1], SQL);
}
