// Gives keys to the rows that a call creates. A row that is nested under its parent may need the parent's key for its scope.
import { type KeyField, KeyflakeError, type Keys, type NewRow } from '../../kit/index.js';
import type { HiddenFields } from '../declare/public-set-up.js';
import type { Field, Model } from '../declare/schema.js';
import { type Call, type Data, isInBatch, type RawClient, transactionOf } from '../patches/internals.js';
import { type FoundRow, isAbsent, newRowsOf, type Parent, valueIn } from './new-rows.js';

export interface Writer {
  client: RawClient;
  schema: Map<string, Model>;
  keys: Keys<string, Call>;
  hidden: HiddenFields;
}

/** A scoped number of a new row, with the field of its scope that the parent gives. */
interface NestedNumber {
  row: FoundRow;
  key: KeyField;
  parent: Parent;
  /** The parent's field. */
  from: string;
}

export function writeWithKeys(writer: Writer, call: Call, args: Data): Promise<unknown> {
  const { keys, schema } = writer;
  const found = newRowsOf(schema, call.model, call.operation, args);
  const send = () => call.query(args).catch((error) => Promise.reject(explained(error, found, writer)));
  const needRow = (row: FoundRow) => [...keys.entity(row.model).keys.values()].filter((key) => key.needsRow);
  if (!found.some((row) => needRow(row).length > 0))
    return keys.insert(
      found.map((row) => newRow(writer, row)),
      call,
      send,
    );

  const gapless = found.flatMap(needRow).find((key) => key.isGapless);
  if (gapless && isInBatch(call))
    throw gapless.refuseGapless(
      'a batch $transaction([…]) lets nothing run between its statements. Use $transaction(async (tx) => …)',
    );
  // The other keys come first, since a scope may be one of them.
  const others = found.flatMap((row) =>
    [...keys.entity(row.model).keys.values()]
      .filter((key) => !key.needsRow)
      .map((key) => newRow(writer, row, key)),
  );
  const numbers = found.flatMap((row) => needRow(row).map((key) => ({ row, key })));
  return keys.insert(others, call, () => writeWithNumbers(writer, call, args, numbers, send));
}

function newRow({ schema, hidden }: Writer, row: FoundRow, key?: KeyField): NewRow<string> {
  const { model, data, mayBeSkipped } = row;
  return {
    entity: model,
    only: key?.facts.property,
    mayBeSkipped,
    get(property) {
      const value = valueIn(row, schema.get(model)?.fields.get(property) as Field);
      return key?.scope.includes(property) ? hidden.toStored(model, property, value) : value;
    },
    set(property, value) {
      data[property] = value;
    },
  };
}

async function writeWithNumbers(
  writer: Writer,
  call: Call,
  args: Data,
  numbers: { row: FoundRow; key: KeyField }[],
  send: () => Promise<unknown>,
): Promise<unknown> {
  const nested = numbers.flatMap(({ row, key }) => lackingParent(writer, row, key) ?? []);
  for (const { parent, from } of nested) if (parent.where) await lookUp(writer, call, parent, from);
  const unborn = nested.filter(({ parent, from }) => isAbsent(parent.values[from]));
  const others = numbers.filter(
    ({ row, key }) => !unborn.some((each) => each.row === row && each.key === key),
  );
  const write = unborn.length > 0 ? () => writeUnderNewParent(writer, call, args, unborn, send) : send;
  return writer.keys.insert(
    others.map(({ row, key }) => newRow(writer, row, key)),
    call,
    write,
  );
}

function lackingParent({ schema }: Writer, row: FoundRow, key: KeyField): NestedNumber | undefined {
  const { parent, model } = row;
  const fields = key.scope.map((name) => schema.get(model)?.fields.get(name) as Field);
  const field = fields.find(
    (each) => each.references?.relation === parent?.via && isAbsent(valueIn(row, each)),
  );
  return parent && field?.references && { row, key, parent, from: field.references.field };
}

/** The parent is stored, and was named by another unique field than the one that the scope holds. */
async function lookUp({ client }: Writer, call: Call, parent: Parent, name: string): Promise<void> {
  if (!isAbsent(parent.values[name])) return;
  const inside = transactionOf(client, call)?.inside() ?? client;
  const delegate = (
    inside as unknown as Record<
      string,
      { findFirst(args: Data): Promise<Data | null>; findUnique(args: Data): Promise<Data | null> }
    >
  )[parent.model];
  const stored = await delegate?.findUnique({ where: parent.where, select: { [name]: true } });
  parent.values = { ...parent.values, ...stored };
}

/**
 * The database makes the parent's key in this very call, or has no such parent. So the scope is new, and its numbers begin at
 * the start. Its counter is told of them afterwards.
 */
async function writeUnderNewParent(
  writer: Writer,
  call: Call,
  args: Data,
  unborn: NestedNumber[],
  send: () => Promise<unknown>,
): Promise<unknown> {
  const counts = new Map<string, number>();
  for (const { row, key, parent, from } of unborn) {
    if (!parent.isRoot || (key.isGapless && !transactionOf(writer.client, call)))
      throw cannotNest(key, parent, from);
    key.checkGapless({ hasValue: !isAbsent(row.data[key.facts.property]), mayBeSkipped: row.mayBeSkipped });
    if (!key.needsKey(valueIn(row, writer.schema.get(row.model)?.fields.get(key.facts.property) as Field)))
      continue;
    const scope = `${key.label} ${key.scope.map((name) => row.data[name])}`;
    counts.set(scope, (counts.get(scope) ?? 0) + 1);
    const startAbove = BigInt(`${(key.spec.kind === 'ticket' && key.spec.startAbove) || 0}`);
    row.data[key.facts.property] = key.format(startAbove + BigInt(counts.get(scope) as number));
  }

  const names = [...new Set(unborn.map(({ from }) => from))];
  const { select, omit } = args as { select?: Data; omit?: Data };
  const unasked = names.filter((name) => (select ? !select[name] : omit?.[name]));
  const flags = Object.fromEntries(names.map((name) => [name, Boolean(select)]));
  Object.assign(args, select ? { select: { ...select, ...flags } } : { omit: { ...omit, ...flags } });

  const result = (await send()) as Data;
  const written = unborn.filter(({ parent }) => !parent.where);
  for (const { parent } of written) parent.values = result;
  await writer.keys.follow(
    written.map(({ row, key }) => newRow(writer, row, key)),
    call,
  );
  for (const name of unasked) delete result[name];
  return result;
}

function cannotNest(key: KeyField, parent: Parent, from: string): KeyflakeError {
  if (parent.isRoot) return key.refuseGapless('this write is in no transaction. Put it in one');
  return new KeyflakeError(
    'UNSUPPORTED',
    `${key.label} is numbered by ${parent.model}.${from}, which is not known this deep in a nested write. Write the ${parent.model} in a call of its own, with these rows under it.`,
  );
}

/** Prisma says only that a null was stored. */
function explained(error: { code?: string }, rows: FoundRow[], { schema, keys }: Writer): unknown {
  for (const { model, data } of error?.code === 'P2011' ? rows : []) {
    const lacking = [...(schema.get(model)?.fields.values() ?? [])].find(
      ({ name, default: given, isOptional }) =>
        given === 'empty' && !isOptional && isAbsent(data[name]) && !keys.entity(model).keys.has(name),
    );
    if (!lacking) continue;
    const entry = lacking.isId ? `${model}: "snowflake"` : `"${model}.${lacking.name}": "ticket"`;
    return new KeyflakeError(
      'NOT_SET_UP',
      `${model}.${lacking.name} has @default(dbgenerated()), and nothing makes its keys. Add it to models, as { ${entry} }.`,
      { cause: error },
    );
  }
  return error;
}
