// What keyflake's generator writes, and the extension reads.

/** A key that a comment has made public, or a field that holds such keys. */
export interface HiddenField {
  publicName: string;
  type: 'Int' | 'BigInt' | 'String';
  /** Where the key itself is. */
  key: [model: string, field: string];
}

/**
 * What each name of an object in a call's arguments leads to: the number of another state; a model's name, if the name is
 * one of its hidden fields; or, where a Json field is named like the wrapper `{ where, data }`, the wrapper's state and names.
 */
export type State = Record<string, number | string | { next: number; names: string[] }>;

/** In the state of a field's arguments, leads to what can be selected of it. No argument can have this name. */
export const SELECTION = '$selection';

/** The export of `generated/keyflake.ts`. */
export interface PublicColumns {
  /** Tells one schema's output from another's. */
  stamp: string;
  /** By model and field. */
  fields: Record<string, Record<string, HiddenField>>;
  /** By model and action: the state of its arguments. */
  roots: Record<string, Record<string, number>>;
  states: State[];
}

/** Operations that would compute with a key, or search in its text. */
export const MEANINGLESS = [
  'increment',
  'decrement',
  'multiply',
  'divide',
  '_sum',
  '_avg',
  'contains',
  'startsWith',
  'endsWith',
  'search',
] as const;

type Swapped<T, Id> = T extends bigint | number | string
  ? Id
  : T extends readonly (infer Item)[]
    ? Swapped<Item, Id>[]
    : T extends { readonly modelName: unknown }
      ? T
      : T extends object
        ? PublicInput<T, Id>
        : T;

/** One of Prisma's filters or updates, with public ids in place of keys. Generated code uses it. */
export type PublicInput<T, Id> = {
  [Name in keyof T as Exclude<Name, (typeof MEANINGLESS)[number] | 'mode'>]: Name extends '_count'
    ? T[Name]
    : Swapped<T[Name], Id>;
};
