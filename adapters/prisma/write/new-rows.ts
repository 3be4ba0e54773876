// Finds every row that a call may create, at any depth.

import type { Field, Model } from '../declare/schema.js';
import type { Data } from '../patches/internals.js';

/** The row that another is nested under. */
export interface Parent {
  model: string;
  /** What is known of its fields. */
  values: Data;
  /** For a stored one: how the call names it. */
  where?: Data;
  /** It is the row that the call returns. */
  isRoot: boolean;
  /** The nested row's own relation that leads back to it. */
  via?: string;
}

export interface FoundRow {
  model: string;
  data: Data;
  mayBeSkipped: boolean;
  parent?: Parent;
}

type Above = Pick<FoundRow, 'mayBeSkipped' | 'parent'>;

/** Parents come first. Only relation fields are followed, so a Json value that looks like a nested write is left alone. */
export function newRowsOf(
  schema: Map<string, Model>,
  modelName: string,
  operation: string,
  args: Data,
): FoundRow[] {
  const found: FoundRow[] = [];

  function create(model: string, input: unknown, above: Above): void {
    for (const data of objects(input)) {
      found.push({ model, data, ...above });
      followRelations(data, { model, values: data, isRoot: !above.parent }, above.mayBeSkipped);
    }
  }

  function update(model: string, input: unknown, where: unknown, above: Above): void {
    const [named] = objects(where);
    const values = Object.fromEntries(
      Object.entries(named ?? {}).filter(([, value]) => typeof value !== 'object'),
    );
    for (const data of objects(input))
      followRelations(data, { model, values, where: named, isRoot: !above.parent }, above.mayBeSkipped);
  }

  function upsert(model: string, input: Data, { parent }: Partial<Above>): void {
    create(model, input.create, { parent, mayBeSkipped: true });
    update(model, input.update, input.where, { parent, mayBeSkipped: true });
  }

  function followRelations(data: Data, owner: Parent, mayBeSkipped: boolean): void {
    for (const { name, type, opposite } of schema.get(owner.model)?.relations ?? []) {
      if (data[name] === undefined) continue;
      const above = { mayBeSkipped, parent: { ...owner, via: opposite } };
      for (const write of objects(data[name])) followWrite(type, write, above);
    }
  }

  function followWrite(model: string, write: Data, above: Above): void {
    create(model, write.create, above);
    for (const many of objects(write.createMany))
      create(model, many.data, {
        ...above,
        mayBeSkipped: above.mayBeSkipped || many.skipDuplicates === true,
      });
    for (const each of objects(write.connectOrCreate))
      create(model, each.create, { ...above, mayBeSkipped: true });
    for (const each of objects(write.upsert)) upsert(model, each, above);
    for (const each of objects(write.update)) {
      if (isWrapped(schema.get(model), each)) update(model, each.data, each.where, above);
      else update(model, each, undefined, above);
    }
  }

  if (operation === 'upsert') upsert(modelName, args, {});
  else if (operation === 'update') update(modelName, args.data, args.where, { mayBeSkipped: false });
  else create(modelName, args.data, { mayBeSkipped: args.skipDuplicates === true });
  return found;
}

/** A nested update is `{ where, data }` or, for a single relation, may be the data itself. */
function isWrapped(model: Model | undefined, update: Data): boolean {
  if (update.data === undefined) return false;
  const fields = model?.fields;
  if (!fields?.has('data') || (update.where !== undefined && !fields.has('where'))) return true;
  // With a field named "data", Prisma takes the wrapper only if the inner names are all fields.
  const inner = objects(update.data).flatMap(Object.keys);
  return Object.keys(update).length === 1 && inner.length > 0 && inner.every((name) => fields.has(name));
}

/** A new row's value of a field. A foreign key may come from the row's parent, or from its relation's `connect` or `create`. */
export function valueIn({ data, parent }: FoundRow, { name, references }: Field): unknown {
  if (!isAbsent(data[name])) return data[name];
  if (!references) return undefined;
  if (parent?.via === references.relation) return parent.values[references.field];
  const [related] = objects(data[references.relation]);
  return objects(related?.connect ?? related?.create)[0]?.[references.field];
}

export function isAbsent(value: unknown): boolean {
  // Prisma.skip stands for undefined.
  return value === undefined || (typeof value === 'object' && value !== null && 'ifUndefined' in value);
}

function objects(value: unknown): Data[] {
  const values = Array.isArray(value) ? value : [value];
  return values.filter((each) => typeof each === 'object' && each !== null && !isAbsent(each));
}
