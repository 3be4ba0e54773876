// A result may wrap its rows, as `{ items, total }` does. These rules say when an object under a name that is no
// property is a row of the entity; any other is never encrypted as one.
import type { Conversion } from './conversion.js';
import type { KeyedEntity } from './entity.js';

const CONTAINERS = new Set([
  'items',
  'data',
  'rows',
  'results',
  'result',
  'records',
  'list',
  'page',
  'edges',
  'node',
  'nodes',
  'docs',
]);

const isNameOf = (name: string, entity: KeyedEntity) => {
  const plain = (text: string) => text.toLowerCase().replace(/_|s$/g, '');
  return plain(name) === plain(entity.name);
};

/** Whether these fields include one that holds the entity's keys or foreign keys. */
export const hasKeyOf = (entity: KeyedEntity, names: string[]) =>
  names.some((name) => entity.property(name)?.key);

/** `name` is what the object is under, and `fields` are its own. Inside a row, `items` may well be another entity's. */
export function isRowOf(
  entity: KeyedEntity,
  { name, fields, isInRow }: { name: string; fields: string[]; isInRow?: boolean },
  { isStrict, around }: Conversion,
): boolean {
  if (isNameOf(name, entity)) return true;
  const others = around.entities().filter((other) => other.name !== entity.name);
  if (isStrict || others.some((other) => isNameOf(name, other))) return false;
  const known = (each: KeyedEntity) => fields.filter((field) => each.property(field)).length;
  const [own, best] = [known(entity), Math.max(1, ...others.map(known))];
  return CONTAINERS.has(name) && !isInRow ? own >= best : own > best;
}
