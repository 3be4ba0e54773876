// Converts the keys in a statement's rows, also inside JSON.
import { isRounded } from '../../../src/input/integer-id.js';
import { bigIntReplacer, type KeyField, KeyflakeError } from '../../kit/index.js';
import type { SqlDialect } from '../../stores/index.js';
import { isSameName } from '../declare/table-map.js';
import { WITNESS } from './selections.js';
import { COMPUTED, type Held, isKey, type Json, type Shape } from './shape.js';

type Row = Record<string, unknown>;

const INTEGER = /^(0|-?[1-9]\d{0,18})$/;
const DIGITS = /^\d{1,19}$/;
const JSON_TOKEN = /"(?:[^"\\]|\\.)*"|-?\d+(?:\.\d+)?(?:e[+-]?\d+)?/gi;

/** Gives each key of the rows its own type. */
export function readRows(rows: Row[], shape: Shape, dialect: SqlDialect | undefined): void {
  const names = Object.keys(rows[0] ?? {});
  const witnesses = names.filter((name) => name.startsWith(WITNESS));
  for (const name of names) {
    const held = shape.get(name);
    if (!held) continue;
    const witness = witnesses.find((each) => isSameName(each.slice(WITNESS.length), name));
    // With a witness that differs, the value is another table's.
    const isOwn = !witness || rows.every((row) => row[witness] === row[name]);
    if (isOwn) for (const row of rows) row[name] = readValue(row[name], held, dialect);
  }
  for (const witness of witnesses) for (const row of rows) delete row[witness];
}

function readValue(value: unknown, held: Held, dialect: SqlDialect | undefined): unknown {
  if (value === null || value === undefined || !held) return value;
  if (isKey(held))
    return Array.isArray(value) ? value.map((each) => readValue(each, held, dialect)) : readKey(value, held);
  if (held === COMPUTED) return checkExact(value);
  if (typeof value !== 'string') return readJson(value, held);
  const parsed = readJson(JSON.parse(value.replace(JSON_TOKEN, quoteIfRounded)), held);
  // On SQLite, JSON stays text, as Kysely leaves it.
  return dialect === 'sqlite' ? JSON.stringify(parsed, bigIntReplacer) : parsed;
}

function readJson(value: unknown, json: Json): unknown {
  const { content } = json;
  if (Array.isArray(value)) return value.map((each) => readJson(each, json));
  if (isKey(content)) return readValue(value, content, undefined);
  if (typeof value !== 'object' || value === null) return checkExact(value);
  if (content) readRows([value as Row], content, undefined);
  else for (const each of Object.values(value)) readJson(each, json);
  return value;
}

const quoteIfRounded = (token: string) =>
  /^-?\d+$/.test(token) && isRounded(Number(token)) ? `"${token}"` : token;

/** Stored text is given as it is stored. So is what is no key, which `coalesce` or a union may have put among keys. */
function readKey(value: unknown, field: KeyField): unknown {
  if (field.spec.type !== 'integer')
    return field.form.isBinary || value instanceof Uint8Array ? field.read(value) : value;
  if (typeof value === 'string' && field.form.as === 'string' && !field.facts.isText) return value;
  const isInteger =
    typeof value === 'string'
      ? (field.facts.isText ? DIGITS : INTEGER).test(value)
      : typeof value === 'bigint' || Number.isInteger(value);
  return isInteger ? field.read(value) : value;
}

function checkExact(value: unknown): unknown {
  if (!isRounded(value)) return value;
  throw new KeyflakeError(
    'PRECISION_LOST',
    `A value that is worked out from a key arrived as the JavaScript number ${value}, so its last digits are lost. Cast it to text, or give withKeys() the dialect's pool or database as client.`,
  );
}
