// Each index on a widened column is built again on the shadow, and takes the old one's name in the swap.
import { quote } from '../../../adapters/stores/dialects/index.js';
import { postgresLiteral as literal } from '../../../adapters/stores/dialects/postgres.js';
import type { Row } from '../../catalog/reader.js';
import type { Plan } from '../plan.js';
import { INDEX_SETTINGS } from '../postgres/indexes.js';
import { name } from '../postgres/sql.js';
import { withAffected } from './affected.js';
import { onlyIf } from './procedures.js';
import { hashOf, shadowOf } from './shadows.js';

type Index = Row<
  | 'schema'
  | 'name'
  | 'table'
  | 'definition'
  | 'head'
  | 'columns'
  | 'is_unique'
  | 'is_partitioned'
  | 'parent'
  | 'constraint'
  | 'constraint_type'
  | 'constraint_definition'
  | 'tablespace'
  | 'settings'
>;

const INDEXES = `SELECT nspname AS schema, i.relname AS name, indrelid::regclass AS table, indisunique AS is_unique,
    pg_get_indexdef(indexrelid) AS definition, i.relkind = 'I' AS is_partitioned,
    format('CREATE %sINDEX %I ON %s ', CASE WHEN indisunique THEN 'UNIQUE ' END, i.relname, indrelid::regclass) AS head,
    (SELECT json_agg(attname) FROM col WHERE attrelid = indrelid)::text AS columns,
    (SELECT inhparent::regclass FROM pg_inherits WHERE inhrelid = indexrelid) AS parent,
    (SELECT spcname FROM pg_tablespace WHERE oid = i.reltablespace) AS tablespace,
    conname AS constraint, contype AS constraint_type, pg_get_constraintdef(k.oid) AS constraint_definition,
    to_json(${INDEX_SETTINGS})::text AS settings
  FROM idx JOIN pg_class i ON i.oid = indexrelid JOIN pg_namespace n ON n.oid = relnamespace
    LEFT JOIN pg_constraint k ON conindid = indexrelid AND contype IN ('p', 'u')
  ORDER BY 1, 2`;

/** A string, a name in quotes, a word, or a cast or a collation with the first word after it. */
const TOKEN =
  /'(?:[^']|'')*'|(?:::|\.|\bCOLLATE |\bUSING |\bEXTRACT\()?(?:"(?:[^"]|"")*"|[\p{L}_][\p{L}\p{N}_$]*)(?:\(|\.(?=\W))?/gu;

/** The definition from USING on, with each widened column replaced by its shadow. */
function onShadows({ definition, head, columns }: Index): string {
  const widened = JSON.parse(columns) as string[];
  const body = definition.slice(head.length);
  return body.replace(TOKEN, (token, at: number) => {
    // PostgreSQL writes a column bare only if it is in lower case, and its keywords are not.
    const column = token.startsWith('"') ? token.slice(1, -1).replaceAll('""', '"') : token;
    const isColumn =
      widened.includes(column) &&
      (token !== column || column === column.toLowerCase()) &&
      body[at + token.length] !== '.';
    return isColumn ? name(shadowOf(column)) : token;
  });
}

export async function indexesOf(plan: Plan) {
  const all: Index[] = await plan.catalog.reader.all(`${withAffected(plan)} ${INDEXES}`);
  const leaves = all.filter(({ is_partitioned }) => is_partitioned === '0');
  const passingName = (index: Index) => `keyflake_${hashOf(index.name)}`;
  const inSchema = (index: Index, bare: string) => quote('postgres', index.schema, bare);
  const isValid = (index: Index, bare: string) =>
    `EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass(${literal(inSchema(index, bare))}) AND indisvalid)`;

  // A build that was stopped leaves an invalid index behind.
  const build = leaves.map((index) =>
    onlyIf(`NOT ${isValid(index, passingName(index))}`, [
      `DROP INDEX CONCURRENTLY IF EXISTS ${inSchema(index, passingName(index))};`,
      `SET default_tablespace = ${literal(index.tablespace ?? '')};`,
      `CREATE ${index.is_unique === '1' ? 'UNIQUE ' : ''}INDEX CONCURRENTLY ${passingName(index)} ON ${index.table} ${onShadows(index)};`,
      'RESET default_tablespace;',
    ]),
  );

  function adopt(index: Index): string[] {
    const { table, constraint, constraint_type, constraint_definition } = index;
    const add = `ALTER TABLE ONLY ${table} ADD CONSTRAINT ${name(constraint ?? '')}`;
    // A partitioned table's index holds no rows of its own, and is made in an instant.
    if (index.is_partitioned === '1')
      return [constraint ? `${add} ${constraint_definition}` : index.definition];
    const kind = constraint_type === 'p' ? 'PRIMARY KEY' : 'UNIQUE';
    return [
      `ALTER INDEX ${inSchema(index, passingName(index))} RENAME TO ${name(index.name)}`,
      ...(constraint ? [`${add} ${kind} USING INDEX ${name(index.name)}`] : []),
    ];
  }

  return {
    build,
    swap: [
      ...all.flatMap(adopt),
      ...all.flatMap((index) =>
        index.parent ? `ALTER INDEX ${index.parent} ATTACH PARTITION ${inSchema(index, index.name)}` : [],
      ),
      ...all.flatMap(({ settings }) => JSON.parse(settings) as string[]),
    ],
    names: all.map((index) => inSchema(index, index.name)),
  };
}
