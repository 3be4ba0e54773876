// For `as: "public"`: the column encrypts what it reads and decrypts what it is given, so the program holds no raw key.
import { KeyflakeError } from '../../src/errors.js';
import type { KeyField } from '../kit/declare/field.js';
import type { Key } from '../kit/declare/key-types.js';
import { type Cipher, cipherOf } from './cipher.js';

/** A row as a driver or an ORM gives it: by name or by position. */
export type Cells = Record<string | number, unknown>;

/** The conversions of one public column. */
export interface PublicConverter {
  /** The public id of a key. One that is public already stays as it is. */
  wrap(key: unknown): unknown;
  /** The key of a public id. Throws INVALID_PUBLIC_ID. */
  unwrap(given: unknown): unknown;
  /** The key, if this is one of the column's public ids. */
  tryUnwrap(given: unknown): Key | undefined;
  /** Whether a value that is being read has been converted already. */
  isWrapped(value: unknown): boolean;
  /** Converts the stored integers under one name in place. One call into the cipher costs four times what one more id in it does. */
  wrapAll(rows: Cells[], name: string | number): void;
}

/** No integer has this many characters, and no public id has fewer. */
const MIN_ID_LENGTH = 22;

/** The conversions of a column with `as: "public"`. `fieldOf` is not called until a key is converted, so a schema loads with no secret. */
export function publicSpelling(fieldOf: () => KeyField): PublicConverter {
  let known: { field: KeyField; cipher: Cipher } | undefined;
  function current() {
    const field = fieldOf();
    if (known?.field !== field) known = { field, cipher: cipherOf(field) };
    return known;
  }

  function isWrapped(value: unknown): boolean {
    if (typeof value !== 'string' || value.length < MIN_ID_LENGTH) return false;
    const { field, cipher } = current();
    return field.spec.type === 'integer' || cipher.tryDecode(value) !== undefined;
  }

  return {
    isWrapped,
    tryUnwrap: (given) => current().cipher.tryDecode(given),

    wrap(stored) {
      if (stored === null || stored === undefined || isWrapped(stored)) return stored;
      const { field, cipher } = current();
      const key = field.parseStored(stored);
      if (field.spec.type !== 'integer' && key !== stored) throw storedInOtherCase(field);
      return cipher.encodeAll([key])[0];
    },

    wrapAll(rows, name) {
      const { field, cipher } = current();
      if (field.spec.type !== 'integer') return;
      const holders: Cells[] = [];
      const keys: Key[] = [];
      for (const row of rows) {
        const stored = row[name];
        if (stored === undefined || typeof stored === 'object' || isWrapped(stored)) continue;
        holders.push(row);
        keys.push(field.parseStored(stored));
      }
      const ids = cipher.encodeAll(keys);
      for (let at = 0; at < ids.length; at++) (holders[at] as Cells)[name] = ids[at];
    },

    unwrap(given) {
      if (given === null || given === undefined || typeof given === 'function') return given;
      const { cipher } = current();
      const key = cipher.tryDecode(given);
      if (key === undefined) throw cipher.refusal('The given id', given);
      return key;
    },
  };
}

function storedInOtherCase({ label }: KeyField): KeyflakeError {
  return new KeyflakeError(
    'KEY_TYPE_MISMATCH',
    `A key of ${label} is stored in another letter case than keyflake's, so its public id would not find the row. Put the stored keys in one letter case; "keyflake doctor" tells which.`,
  );
}
