import type { Data } from './internals.js';
import type { Model } from './schema.js';

/** Calls `found` with the data of every row that an operation may create, parents first. */
export function visitNewRows(
  schema: Map<string, Model>,
  modelName: string,
  operation: string,
  args: Data,
  found: (model: string, data: Data) => void,
): void {
  function create(model: string, input: unknown): void {
    for (const data of objects(input)) {
      found(model, data);
      followRelations(model, data);
    }
  }

  function upsert(model: string, input: Data): void {
    create(model, input.create);
    for (const data of objects(input.update)) followRelations(model, data);
  }

  // Only relation fields are followed, so a Json value that looks like a nested write is left alone.
  function followRelations(model: string, data: Data): void {
    for (const { name: field, type: related } of schema.get(model)?.relations ?? []) {
      if (data[field] === undefined) continue;
      for (const write of objects(data[field])) {
        create(related, write.create);
        for (const many of objects(write.createMany)) create(related, many.data);
        for (const each of objects(write.connectOrCreate)) create(related, each.create);
        for (const each of objects(write.upsert)) upsert(related, each);
        for (const each of objects(write.update)) {
          for (const inner of objects(isWrapped(related, each) ? each.data : each))
            followRelations(related, inner);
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
  else if (operation === 'update') for (const data of objects(args.data)) followRelations(modelName, data);
  else create(modelName, args.data);
}

export function isAbsent(value: unknown): boolean {
  // Prisma.skip stands for undefined.
  return value === undefined || (typeof value === 'object' && value !== null && 'ifUndefined' in value);
}

function objects(value: unknown): Data[] {
  const values = Array.isArray(value) ? value : [value];
  return values.filter((each) => typeof each === 'object' && each !== null && !isAbsent(each));
}
