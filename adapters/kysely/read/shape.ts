// What the columns of a table or a result hold: a key, something computed from one, or JSON with keys in it.
import { KeyField } from '../../kit/index.js';

/** An integer that is worked out from a key, such as `id + 1`. It must stay exact, but has no type of its own. */
export const COMPUTED: Computed = 'computed';
type Computed = 'computed';

/** JSON with keys in it: the keys themselves, or rows. Arrays are looked through. */
export class Json {
  constructor(readonly content?: KeyField | Shape) {}
}

/** What an expression holds. Undefined if it has nothing to do with a key. */
export type Held = KeyField | Computed | Json | undefined;

export const isKey = (held: unknown): held is KeyField => held instanceof KeyField;

/** The columns of a table, or of a query's rows. */
export interface Shape {
  /** Undefined for a table, and for `*` of one, since only its keys are known. */
  readonly columns?: { name: string; held: Held }[];
  /** The names of those that hold keys. */
  keyNames(): string[];
  get(name: string): Held;
}

export const NO_KEYS: Shape = { keyNames: () => [], get: () => undefined };

export function shapeOfColumns(columns: { name: string; held: Held }[]): Shape {
  const named = (name: string) =>
    columns.findLast((each) => each.name === name) ??
    columns.findLast((each) => each.name.toLowerCase() === name.toLowerCase());
  return {
    columns,
    keyNames: () => columns.flatMap(({ name, held }) => (held ? name : [])),
    get: (name) => named(name)?.held,
  };
}

/** As in a row that a driver makes, a later column takes the place of an earlier one with its name. */
export function joinShapes(parts: Shape[]): Shape {
  if (parts.length === 1) return parts[0] as Shape;
  if (parts.every(({ columns }) => columns))
    return shapeOfColumns(parts.flatMap(({ columns }) => columns ?? []));
  const get = (name: string) => parts.findLast((part) => hasColumn(part, name))?.get(name);
  return { keyNames: () => [...new Set(parts.flatMap((part) => part.keyNames()))].filter(get), get };
}

/** False also where that is not known. */
export function hasColumn(shape: Shape, name: string): boolean {
  return (
    shape.get(name) !== undefined ||
    Boolean(shape.columns?.some((each) => each.name.toLowerCase() === name.toLowerCase()))
  );
}
