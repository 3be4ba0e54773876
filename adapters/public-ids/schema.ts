// What public ids know of a client's entities: the library's own schema, and what `publicIds.references` adds to it.
import { KeyflakeError } from '../../src/errors.js';
import { idOf, type KeyedEntity, nestedEntity, type Property, placeOf } from '../kit/declare/entity.js';
import { KeyField } from '../kit/declare/field.js';
import { type Cipher, cipherOf } from './cipher.js';
import { couldHoldKey, familiesOf, javaScriptTypeOf } from './column-types.js';
import { isShownAsIs, lacksName, unnamedKeys } from './names.js';
import { entryIn, type PublicIdSettings, settingsOf } from './settings.js';

/** The entities of one client. */
export interface Entities {
  all(): KeyedEntity[];
  /** The entity that a user means. Throws if there is none. */
  find(given: unknown): KeyedEntity;
  /** The entity that an object is a row of, where its class says so. */
  ofRow(row: object): KeyedEntity | undefined;
  /** Whether the program may have others, under the same settings. */
  isPartial: boolean;
}

/** What a value is, for converting it. With nothing set, it is plain data. */
export interface Place extends Property {
  /** It is a column that could hold a hidden key, and nothing says whether it does. */
  isUndeclared?: boolean;
}

export const PLAIN_DATA: Place = {};

/** A reference may lead to another, and a chain of them may be a circle. */
const MAX_HOPS = 100;

export class PublicSchema {
  readonly #ownSettings?: PublicIdSettings;
  private hidden?: {
    entityCount: number;
    families: Set<ReturnType<typeof familiesOf>[number]>;
    types: Set<string>;
  };

  constructor(
    readonly entities: Entities,
    settings: PublicIdSettings | undefined,
  ) {
    this.#ownSettings = settings;
  }

  /** The client's or, in a library that sets up each key by itself, those of any key. */
  get settings(): PublicIdSettings | undefined {
    return this.#ownSettings ?? this.fields().map(settingsOf).find(Boolean);
  }

  /** Every entity's own keys. */
  fields(): KeyField[] {
    return this.entities.all().flatMap(({ ownKeys }) => ownKeys);
  }

  /** Throws unless the key has a secret, and a name that is written down. */
  cipherOf(field: KeyField): Cipher {
    const settings = settingsOf(field) ?? this.settings;
    if (lacksName(field, settings))
      throw unnamedKeys([field, ...this.fields().filter((each) => lacksName(each, settings))]);
    return cipherOf(field, settings);
  }

  /** Undefined for a name that the schema lacks. */
  placeIn(entity: KeyedEntity, name: string): Place | undefined {
    const own = entity.property(name);
    const declared = this.declaredPlace(entity, name, own, MAX_HOPS);
    if (declared || !own || own.key || own.entity || own.leadsTo) return declared ?? own;
    return couldHoldKey(name, own.type, this.hiddenKeys().families) ? { ...own, isUndeclared: true } : own;
  }

  /** What a bare value or a row of this entity is. */
  placeOf(entity: KeyedEntity): Place {
    const { idProperty } = entity;
    const { key, holder } =
      idProperty === undefined ? placeOf(entity) : (this.placeIn(entity, idProperty) ?? {});
    return { entity, key, holder };
  }

  /** What `typeof` says of the hidden keys that are no objects. */
  keyTypes(): ReadonlySet<string> {
    return this.hiddenKeys().types;
  }

  /** The error for columns that are undeclared. It lists those of all entities, so that one paste mends them. */
  undeclaredColumns(met: string[]): KeyflakeError {
    const others = this.entities
      .all()
      .flatMap((entity) =>
        entity.propertyNames
          .filter((name) => this.placeIn(entity, name)?.isUndeclared)
          .map((name) => `${entity.name}.${name}`),
      );
    return undeclaredColumns(met, [...met, ...others]);
  }

  private declaredPlace(
    entity: KeyedEntity,
    name: string,
    own: Property | undefined,
    hopsLeft: number,
  ): Place | undefined {
    const path = `${entity.name}.${name}`;
    const id = idOf(entity);
    const references = { ...this.settings?.references, ...(id && settingsOf(id))?.references };
    const target = entryIn(references, path);
    if (target === false) return PLAIN_DATA;
    if (target !== undefined) return inColumn(placeOf(this.entities.find(target)), own);
    if (own?.key || own?.entity) return undefined;

    if (own?.leadsTo && hopsLeft > 0) {
      const { entity: next, name: nextName } = own.leadsTo;
      const followed = this.declaredPlace(next, nextName, next.property(nextName), hopsLeft - 1);
      return followed && inColumn(followed, own);
    }
    const hasDeclaredParts = Object.keys(references).some((each) => each.startsWith(`${path}.`));
    return hasDeclaredParts ? { entity: nestedEntity(path, () => undefined) } : undefined;
  }

  /** Some libraries list their entities only after set-up, or one by one. */
  private hiddenKeys() {
    const entityCount = this.entities.all().length;
    if (this.hidden?.entityCount === entityCount) return this.hidden;
    const fields = this.fields().filter((field) => !isShownAsIs(field) && field.spec.type !== 'text');
    const families = new Set(fields.flatMap(familiesOf));
    // A key of the library's own class, such as an ObjectId, is an object.
    const types = new Set(
      fields.filter(({ spec, facts }) => spec.isPublic || !facts.wrap).map(javaScriptTypeOf),
    );
    if (this.entities.isPartial) {
      families.add('int64');
      types.add('bigint');
    }
    this.hidden = { entityCount, families, types };
    return this.hidden;
  }
}

/** A reference holds its keys in its own column's type, where the library says what that is. */
function inColumn(place: Place, column: Property | undefined): Place {
  const { key } = place;
  if (!key || key.spec.isPublic || !column?.as || column.as === key.facts.as) return place;
  return { ...place, holder: new KeyField(key.spec, { ...key.facts, as: column.as }) };
}

export function undeclaredColumns(met: string[], all: string[]): KeyflakeError {
  const lines = [...new Set(all)].map((path) => `  ${JSON.stringify(path)}: false,`);
  return new KeyflakeError(
    'UNDECLARED',
    `${[...new Set(met)].join(', ')} could hold a hidden key. Add these lines to publicIds.references, and put the entity in place of false wherever a column holds its keys:\n${lines.join('\n')}`,
  );
}
