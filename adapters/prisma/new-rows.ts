import type { Data } from './internals.js';
import type { Field, Model } from './schema.js';

/** Calls `found` with the data of every row that an operation may create, parents first. */
export function visitNewRows(
  schema: Map<string, Model>,
  modelName: string,
  operation: string,
  args: Data,
  found: (model: string, data: Data, mayBeSkipped: boolean) => void,
): void {
  function create(model: string, input: unknown, mayBeSkipped: boolean): void {
    for (const data of objects(input)) {
      found(model, data, mayBeSkipped);
      followRelations(model, data, mayBeSkipped);
    }
  }

  function upsert(model: string, input: Data): void {
    create(model, input.create, true);
    for (const data of objects(input.update)) followRelations(model, data, true);
  }

  // Only relation fields are followed, so a Json value that looks like a nested write is left alone.
  function followRelations(model: string, data: Data, mayBeSkipped: boolean): void {
    for (const { name: field, type: related } of schema.get(model)?.relations ?? []) {
      if (data[field] === undefined) continue;
      for (const write of objects(data[field])) {
        create(related, write.create, mayBeSkipped);
        for (const many of objects(write.createMany))
          create(related, many.data, mayBeSkipped || many.skipDuplicates === true);
        for (const each of objects(write.connectOrCreate)) create(related, each.create, true);
        for (const each of objects(write.upsert)) upsert(related, each);
        for (const each of objects(write.update)) {
          for (const inner of objects(isWrapped(related, each) ? each.data : each))
            followRelations(related, inner, mayBeSkipped);
        }
      }
    }
  }

  /** A nested update is `{ where, data }` or, for a single relation, may be the data itself. */
  function isWrapped(model: string, update: Data): boolean {
    if (update.data === undefined) return false;
    const fields = schema.get(model)?.fields;
    if (!fields?.has('data') || (update.where !== undefined && !fields.has('where'))) return true;
    // With a field named "data", Prisma takes the wrapper only if the inner names are all fields.
    const inner = objects(update.data).flatMap(Object.keys);
    return Object.keys(update).length === 1 && inner.length > 0 && inner.every((name) => fields.has(name));
  }

  if (operation === 'upsert') upsert(modelName, args);
  else if (operation === 'update')
    for (const data of objects(args.data)) followRelations(modelName, data, false);
  else create(modelName, args.data, args.skipDuplicates === true);
}

/** A new row's value of a field, given as such or, for a foreign key, by `connect`. */
export function valueIn(data: Data, { name, references }: Field): unknown {
  if (!isAbsent(data[name])) return data[name];
  if (!references) return undefined;
  return objects(objects(data[references.relation])[0]?.connect)[0]?.[references.field];
}

export function isAbsent(value: unknown): boolean {
  // Prisma.skip stands for undefined.
  return value === undefined || (typeof value === 'object' && value !== null && 'ifUndefined' in value);
}

function objects(value: unknown): Data[] {
  const values = Array.isArray(value) ? value : [value];
  return values.filter((each) => typeof each === 'object' && each !== null && !isAbsent(each));
}
