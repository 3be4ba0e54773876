import { Column, is, type Query, SQL, StringChunk, Subquery, sql } from 'drizzle-orm';
import { wrapMethod } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { definitionOf } from './columns.js';
import { type Builder, decoderOf } from './internals.js';

type Selection = { field: unknown }[];

const RELATIONAL_BUILDERS: Record<SqlDialect, string[]> = {
  postgres: ['buildRelationalQueryWithoutPK'],
  mysql: ['buildRelationalQuery', 'buildRelationalQueryWithoutLateralSubqueries'],
  sqlite: ['buildRelationalQuery'],
};

/** Has 64-bit keys read as text wherever a driver or JSON would round them. A key that is rounded anyway is an error. */
export function readKeysExactly(builder: Builder, dialect: SqlDialect): void {
  for (const name of RELATIONAL_BUILDERS[dialect]) {
    wrapMethod<Builder, [{ nestedQueryRelation?: unknown }], { sql: SQL; selection: Selection }>(
      builder,
      name,
      (_, args, build) => {
        const built = build(...args);
        if (args[0].nestedQueryRelation) castInJson(built.sql, built.selection, dialect);
        return built;
      },
    );
  }
  if (dialect === 'sqlite') castOutermost(builder);
}

const asText = (value: unknown, dialect: SqlDialect) =>
  sql`cast(${value} as ${sql.raw(dialect === 'mysql' ? 'char' : 'text')})`;
const partsOf = (whole: SQL) => whole.queryChunks.filter((chunk) => is(chunk, SQL));

function isIntegerKey({ field }: Selection[number]): boolean {
  const expression = is(field, SQL.Aliased) ? field.sql : field;
  const decoder = is(expression, SQL) ? decoderOf(expression) : expression;
  return is(decoder, Column) && definitionOf(decoder)?.spec.type === 'integer';
}

function startsWith({ queryChunks: [first] }: SQL, text: RegExp): boolean {
  return is(first, StringChunk) && text.test(first.value.join(''));
}

/** A related row travels as a JSON array of its selection. */
function castInJson(query: SQL, selection: Selection, dialect: SqlDialect): void {
  const items = ownJsonArray(query)?.queryChunks ?? [];
  selection.forEach((selected, at) => {
    // A comma stands between each two.
    if (isIntegerKey(selected)) items[2 * at] = asText(items[2 * at], dialect);
  });
}

/** The first in the text, since those of deeper relations are inside it or after it. */
function ownJsonArray(chunk: unknown): SQL | undefined {
  if (is(chunk, Subquery)) return ownJsonArray(chunk._.sql);
  if (is(chunk, SQL.Aliased)) return ownJsonArray(chunk.sql);
  if (!is(chunk, SQL)) return undefined;
  if (startsWith(chunk, /^json_(build_)?array\($/)) return partsOf(chunk)[0];
  for (const inner of chunk.queryChunks) {
    const found = ownJsonArray(inner);
    if (found) return found;
  }
  return undefined;
}

/** SQLite's drivers round. A cast inside a query would change its joins and its order, so only the result is cast. */
function castOutermost(builder: Builder): void {
  const selections = new WeakMap<SQL, { fields: Selection; castEach(): SQL }>();
  const selects = new WeakSet<SQL>();

  wrapMethod<Builder, [Selection, object?], SQL>(builder, 'buildSelection', (_, [fields, options], build) => {
    const plain = build(fields, options);
    const cast = (each: Selection[number]) => ({
      field: isIntegerKey(each)
        ? asText(is(each.field, SQL.Aliased) ? each.field.sql : each.field, 'sqlite')
        : each.field,
    });
    selections.set(plain, { fields, castEach: () => build(fields.map(cast), options) });
    return plain;
  });

  wrapMethod<Builder, unknown[], SQL>(builder, 'buildSelectQuery', (_, args, build) => {
    const select = build(...args);
    selects.add(select);
    return select;
  });

  /** A union has the selection of its first part. */
  function fieldsOf(select: SQL): Selection {
    const parts = partsOf(select);
    const own = parts.map((part) => selections.get(part)).find(Boolean);
    return own?.fields ?? (parts[0] ? fieldsOf(parts[0]) : []);
  }

  function wrapSelect(select: SQL): SQL {
    const fields = fieldsOf(select);
    if (!fields.some(isIntegerKey)) return select;
    const names = fields.map((_, at) => `c${at}`);
    const outer = fields.map((each, at) => (isIntegerKey(each) ? `cast(c${at} as text)` : `c${at}`));
    return sql`with keyflake_rows(${sql.raw(names.join())}) as (${select}) select ${sql.raw(outer.join())} from keyflake_rows`;
  }

  function castReturning(write: SQL): SQL {
    const chunks = write.queryChunks.map((chunk) => {
      const returned =
        is(chunk, SQL) && startsWith(chunk, /^ returning $/) && selections.get(partsOf(chunk)[0] as SQL);
      return returned ? sql` returning ${returned.castEach()}` : chunk;
    });
    return chunks.every((chunk, at) => chunk === write.queryChunks[at]) ? write : new SQL(chunks);
  }

  wrapMethod<Builder, [SQL, unknown?], Query>(builder, 'sqlToQuery', (_, [query, source], render) =>
    render(selects.has(query) ? wrapSelect(query) : castReturning(query), source),
  );
}
