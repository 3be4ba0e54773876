// One id at the edge of a program: from a URL, a token or a form.
import { publish } from '../../src/events.js';
import { MAX_INT64, parseIntegerId } from '../../src/input/integer-id.js';
import { invalidOption } from '../../src/input/options.js';
import { notFound } from '../../src/public-id/refusal.js';
import { type KeyedEntity, placeOf } from '../kit/declare/entity.js';
import type { KeyField } from '../kit/declare/field.js';
import type { Key } from '../kit/declare/key-types.js';
import type { Cipher } from './cipher.js';
import { isShownAsIs, lacksName, publicNameOf } from './names.js';
import type { PublicSchema } from './schema.js';
import { entryIn, settingsOf } from './settings.js';

/** An entity's id: whose key it is, how the property holds it, and its cipher if it is hidden. */
export interface EntityId {
  key: KeyField;
  holder: KeyField;
  cipher?: Cipher;
}

export function entityIdOf(schema: PublicSchema, entity: KeyedEntity): EntityId {
  const { key, holder = key } = schema.placeOf(entity);
  if (!key || !holder) throw invalidOption('The entity', entity.name, 'one whose id is one keyflake key');
  const isHidden = key.spec.isPublic || ((settingsOf(key) ?? schema.settings) && !isShownAsIs(key));
  return { key, holder, cipher: isHidden ? schema.cipherOf(key) : undefined };
}

export function parseId(schema: PublicSchema, entity: KeyedEntity, text: unknown): unknown {
  const id = entityIdOf(schema, entity);
  const { key, holder, cipher } = id;
  const found = cipher ? (cipher.tryDecode(text) ?? oldRawKey(schema, key, text)) : shownKey(id, text);
  if (found !== undefined) return holder.format(found);
  throw cipher?.refusal('This', text) ?? notFound(`This is not an id of ${entity.name}.`);
}

/** A key that is not hidden is its own id. */
function shownKey({ key, holder }: EntityId, text: unknown): Key | undefined {
  try {
    const found = typeof text === 'string' ? key.parse(text) : undefined;
    return typeof found === 'bigint' && found > (holder.max ?? MAX_INT64) ? undefined : found;
  } catch {
    return undefined;
  }
}

function oldRawKey(schema: PublicSchema, field: KeyField, text: unknown): bigint | undefined {
  const publicName = publicNameOf(field);
  const limit = entryIn((settingsOf(field) ?? schema.settings)?.acceptRawUpTo, publicName);
  if (limit === undefined || field.spec.type !== 'integer') return undefined;
  if (typeof text !== 'string' || !/^[1-9]\d{0,18}$/.test(text)) return undefined;
  const key = BigInt(text);
  if (key > parseIntegerId(limit)) return undefined;
  publish({ type: 'raw-key-accepted', publicName, key: text });
  return key;
}

/** `id` is a public id, or the id as the property holds it. */
export function storedId(schema: PublicSchema, entity: KeyedEntity, id: unknown): unknown {
  const { key: field, holder, cipher } = entityIdOf(schema, entity);
  const { as, isBinary, unwrap, wrap } = holder.facts;
  let key = cipher?.tryDecode(id);
  if (key === undefined && field.spec.isPublic) throw cipher?.refusal('This', id);
  key ??= holder.parse(unwrap ? unwrap(id) : id);

  if (isBinary || as === 'bytes') return holder.toBytes(key);
  // MongoDB stores the class that the property holds.
  if (wrap && !unwrap) return holder.format(key);
  return holder.facts.isText ? holder.toParameter(key, undefined) : key;
}

/** An id proves whose it is, so this also works where there are no prefixes. */
export function tryResolve(schema: PublicSchema, text: unknown) {
  const { settings } = schema;
  for (const entity of schema.entities.all()) {
    const { key } = placeOf(entity);
    if (!key || !entity.ownKeys.includes(key) || key.facts.entity !== entity.name) continue;
    if (!settings || isShownAsIs(key) || key.spec.type === 'text' || lacksName(key, settings)) continue;
    const found = schema.cipherOf(key).tryDecode(text);
    if (found !== undefined) return { entity: entity.given, id: key.format(found) };
  }
  return undefined;
}

export function unresolved(): never {
  throw notFound('This is not a public id of any entity.');
}
