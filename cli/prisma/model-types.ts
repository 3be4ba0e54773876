// Gives the hidden fields of one generated model file the type `PublicId`. Such a file holds only its own model's types.
import type { HiddenField } from '../../adapters/prisma/declare/public-columns.js';

const PROPERTY = /^(\s+([\p{L}\p{N}_]+)\??: )(.*)$/u;
const DECLARATION = /^export (?:type|interface) (\S+)/;

const VALUES = {
  Int: /\bnumber\b/g,
  BigInt: /\bbigint\[\] \| number\[\]|\bbigint(?: \| number\b)?/g,
  String: /\bstring\b/g,
};
/** Filters and updates, such as `Prisma.IntFilter<"User">`. */
const OPERATIONS =
  /Prisma\.(?:\w+Filter<[^>]*>|\w+FieldUpdateOperationsInput|[\p{L}\p{N}_]+(?:Create|Update)[\p{L}\p{N}_]+Input)/gu;

/** Undefined if a hidden field was not found, which means that Prisma writes its types in another way. */
export function withPublicTypes(source: string, fields: Record<string, HiddenField>): string | undefined {
  const changed = new Set<string>();
  let declaration = '';

  function rewrite(line: string): string {
    declaration = DECLARATION.exec(line)?.[1] ?? declaration;
    const [, head, name = '', type = ''] = PROPERTY.exec(line) ?? [];
    const field = Object.hasOwn(fields, name) ? fields[name] : undefined;
    // These hold counts and sums, and the arguments of a call may have a field's name too.
    if (!field || /(Count|Avg|Sum)AggregateOutputType$|Args<|Delegate</.test(declaration)) return line;
    const id = `PublicId<${JSON.stringify(field.publicName)}>`;
    const rewritten = type
      .replace(VALUES[field.type], (found) => (found.endsWith('[]') ? `${id}[]` : id))
      .replace(OPERATIONS, (found) => `PublicInput<${found}, ${id}>`);
    if (rewritten !== type) changed.add(name);
    return head + rewritten;
  }

  const lines = source.split('\n').map(rewrite);
  if (changed.size < Object.keys(fields).length) return undefined;
  return `${lines.join('\n')}\nimport type { PublicId, PublicInput } from 'keyflake/prisma'\n`;
}
