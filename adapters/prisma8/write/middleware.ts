// A generator cannot wait, so it gives a pending key. The middleware can, and puts each key in its pending key's place.
import {
  KeyflakeError,
  type Keys,
  type NewRow,
  type PublicConverter,
  type SqlSession,
} from '../../kit/index.js';
import { type Model, pathOf } from '../declare/contract.js';
import type { Entities } from '../declare/entities.js';
import { CODEC_IDS, type CodecParams } from '../read/codecs.js';
import { markIn, rowsByMark } from './sessions.js';

export class PendingKey {
  /** Once its row has one. A nested write hands the pending key on to the rows below. */
  key?: unknown;
}

interface Parameter {
  codec?: { codecId: string; typeParams?: CodecParams };
}

interface Plan {
  sql: string;
  ast?: {
    kind: string;
    table?: { name: string; namespaceId?: string };
    rows?: Record<string, Parameter>[];
    onConflict?: unknown;
  };
}

interface Parameters {
  entries(): Iterable<{ ref: Parameter; value: unknown }>;
  replaceValue(ref: Parameter, value: unknown): void;
}

/** What is kept for one statement or transaction. */
interface State {
  /** Of a transaction. One that Prisma began by itself, for a nested write, gives none. */
  session?: () => SqlSession | undefined;
  /** Tells the kit how the statement ended, and waits for what it does then. */
  finish?(hasFailed: boolean): Promise<unknown>;
}

interface Context {
  parent?: Context;
  state(key: string): State;
}

interface Parts {
  keys: Keys<string, SqlSession>;
  entities: Entities;
  converterOf(publicName: string): PublicConverter;
  /** Called as a transaction begins. Undefined unless it is one that the program asked for. */
  claimTransaction(): State['session'];
}

const stateOf = (context: Context) => context.state('keyflake');

export function keysMiddleware(parts: Parts) {
  return {
    name: 'keyflake',
    familyId: 'sql',

    async activityStarted({ kind }: { kind: string }, context: Context) {
      if (kind === 'transaction') stateOf(context).session = parts.claimTransaction() ?? (() => undefined);
    },

    async beforeEncode(plan: Plan, context: Context, parameters: Parameters) {
      const values = new Map([...parameters.entries()].map(({ ref, value }) => [ref, value]));
      for (const [ref, value] of values) if (!(value instanceof PendingKey)) checkPublicId(parts, ref, value);
      const model = modelInsertedBy(parts, plan);
      if (model && parts.keys.entity(model.name).keys.size > 0)
        await fill(parts, newRows(parts, model, plan, values), context);
      putKeysIn(parts, parameters, values);
    },

    async onRow(row: Record<string, unknown>, { sql }: Plan) {
      if (rowsByMark.size > 0) rowsByMark.get(markIn(sql))?.push(row);
    },

    async activityEnded(_activity: unknown, { outcome }: { outcome: string }, context: Context) {
      await stateOf(context).finish?.(outcome === 'failed');
    },
  };
}

function modelInsertedBy({ entities }: Parts, { ast }: Plan): Model | undefined {
  if (ast?.kind !== 'insert' || !ast.table) return undefined;
  return entities.byPath.get(pathOf(ast.table.namespaceId, ast.table.name));
}

function putKeysIn(parts: Parts, parameters: Parameters, values: Map<Parameter, unknown>): void {
  for (const [ref, value] of values) {
    if (!(value instanceof PendingKey)) continue;
    if (value.key === undefined) throw cannotKey();
    checkPublicId(parts, ref, value.key);
    parameters.replaceValue(ref, value.key);
  }
}

/** In the codec, the error would arrive inside one of Prisma's. */
function checkPublicId({ converterOf }: Parts, { codec }: Parameter, value: unknown): void {
  if (!codec?.typeParams || !CODEC_IDS.includes(codec.codecId) || value === null) return;
  for (const id of [value].flat()) converterOf(codec.typeParams.publicName).unwrap(id);
}

function newRows(
  { converterOf, keys }: Parts,
  model: Model,
  { ast }: Plan,
  values: Map<Parameter, unknown>,
): NewRow<string>[] {
  const columns = new Map(model.columns.map((column) => [column.property, column]));
  const own = keys.entity(model.name).keys;
  function scopeValue(property: string, value: unknown): unknown {
    const known = value instanceof PendingKey ? value.key : value;
    const publicName = columns.get(property)?.publicName;
    return publicName === undefined ? known : converterOf(publicName).unwrap(known);
  }

  return (ast?.rows ?? []).flatMap((row) => {
    const cellOf = (property: string) => row[columns.get(property)?.column ?? ''] as Parameter;
    const given = (property: string) => values.get(cellOf(property));
    // A cell that is SQL, or is left to the database, is no parameter.
    const fields = [...own].filter(([property]) => given(property) !== undefined);
    return fields.map(([only]) => ({
      entity: model.name,
      only,
      mayBeSkipped: Boolean(ast?.onConflict),
      get(property: string) {
        const value = given(property);
        if (property !== only) return scopeValue(property, value);
        return value instanceof PendingKey ? undefined : value;
      },
      set(property: string, key: unknown) {
        // A null that the program gave has no pending key yet.
        if (!(given(property) instanceof PendingKey)) values.set(cellOf(property), new PendingKey());
        (given(property) as PendingKey).key = key;
      },
    }));
  });
}

/** The kit's write spans the statement: it begins here, and ends when Prisma reports the outcome. */
function fill({ keys }: Parts, rows: NewRow<string>[], context: Context): Promise<void> {
  const sessionOf = innermostSession(context);
  const session = sessionOf?.();
  if (sessionOf && !session) refuseGapless(keys, rows);
  return new Promise((filled, fail) => {
    const writing: Promise<unknown> = keys
      .insert(rows, session, () => {
        filled();
        return new Promise<void>((succeed, reject) => {
          stateOf(context).finish = (hasFailed) => {
            if (hasFailed) reject(new Error('The statement failed.'));
            else succeed();
            return writing;
          };
        });
      })
      .catch(fail);
  });
}

function innermostSession(context: Context | undefined): State['session'] {
  return context && (stateOf(context).session ?? innermostSession(context.parent));
}

function refuseGapless(keys: Parts['keys'], rows: NewRow<string>[]): void {
  const field = rows
    .map((row) => keys.entity(row.entity).keys.get(row.only as string))
    .find((key) => key?.isGapless);
  if (field)
    throw new KeyflakeError(
      'UNSUPPORTED',
      `${field.label} takes gapless numbers, and Prisma 8 gives no way into the transaction of a nested write. Create these rows by a call of their own, in db.transaction.`,
    );
}

function cannotKey(): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    'keyflake cannot find the row that a new key belongs to in this statement. Give it a key from keysOf(db).next().',
  );
}
