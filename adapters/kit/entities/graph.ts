import { invalidOption } from '../../../src/input/options.js';
import { type FieldFacts, KeyField } from '../keys/field.js';
import { isPaddedInText, type KeySpec } from '../keys/spec.js';
import type { KeyOptions } from '../options.js';
import { idOf, type KeyedEntity, type Property } from './entity.js';

/** One property, as an adapter describes it. With nothing said, it is plain data in a column of its name. */
export interface PropertyInfo<Name> extends Partial<Omit<FieldFacts, 'property'>> {
  /** It gets keys, from `keySpec`. */
  key?: KeySpec;
  /** For a library that sets up each key by itself: in place of the options of `createKeys`. */
  options?: KeyOptions;
  /** It holds the keys of another property; by default, the id. With `as`, it holds them in a type of its own. */
  references?: { entity: Name; property?: string };
  /** It holds related rows. */
  relation?: Name;
  /** It holds some entity's keys, so public ids refuse it unless `references` leads to them. */
  isReference?: boolean;
}

/** A table, model or subdocument, as an adapter describes it. */
export interface EntityInfo<Name> {
  /** Public ids are made under this name. */
  name: string;
  /** Default: the name. */
  table?: string;
  schema?: string;
  /** A dotted name leads into a nested object. */
  properties: Record<string, PropertyInfo<Name>>;
  /** For names that cannot be listed. One that this does not know either is looked through. */
  otherProperty?(name: string): PropertyInfo<Name> | undefined;
}

interface Described<Name> extends KeyedEntity {
  info: EntityInfo<Name>;
}

/** A foreign key may refer to another, and a chain of them may be a circle. */
const MAX_HOPS = 100;

/** The entities of one client. Relations form cycles, so each is described when it is first reached. */
export class EntityGraph<Name> {
  private readonly byText = new Map<Name, Described<Name>>();
  private readonly byObject = new WeakMap<object, Described<Name>>();

  constructor(
    private readonly describe: (name: Name) => EntityInfo<Name>,
    private readonly onKey: (field: KeyField, options?: KeyOptions) => void,
  ) {}

  get(name: Name): Described<Name> {
    const known = typeof name === 'string' ? this.byText : (this.byObject as Map<Name, Described<Name>>);
    const entity = known.get(name) ?? this.build(this.describe(name));
    known.set(name, entity);
    return entity;
  }

  private build(info: EntityInfo<Name>): Described<Name> {
    const keys = new Map<string, KeyField>();
    for (const [name, own] of Object.entries(info.properties)) {
      if (!own.key) continue;
      const scope = own.scope ?? own.key.scope.map((each) => scopeColumn(info, name, each));
      const field = fieldOf(info, name, own.key, { ...own, scope });
      this.onKey(field, own.options);
      keys.set(name, field);
    }

    const listed = new Map<string, Property>();
    const paths = Object.keys(info.properties).filter((path) => path.includes('.'));
    const property = (name: string): Property | undefined => {
      const own = listedIn(info, name);
      if (own && !listed.has(name)) listed.set(name, this.resolve(info, name, own, keys.get(name)));
      if (own) return listed.get(name);
      if (paths.some((path) => path.startsWith(`${name}.`)))
        return {
          entity: { name: info.name, keys: new Map(), property: (inner) => property(`${name}.${inner}`) },
        };
      const other = info.otherProperty?.(name);
      return other && this.resolve(info, name, other);
    };
    const [id, other] = Object.keys(info.properties).filter((name) => info.properties[name]?.isId);
    return { name: info.name, keys, idProperty: other ? undefined : id, property, info };
  }

  private resolve(
    info: EntityInfo<Name>,
    name: string,
    own: PropertyInfo<Name>,
    ownKey?: KeyField,
  ): Property {
    const key = ownKey ?? this.follow(own.references, MAX_HOPS);
    return {
      key,
      holder: key && !ownKey && own.as ? fieldOf(info, name, key.spec, own) : undefined,
      isUnresolved: own.isReference && !key,
      entity: own.relation === undefined ? undefined : this.get(own.relation),
    };
  }

  private follow(reference: PropertyInfo<Name>['references'], hopsLeft: number): KeyField | undefined {
    if (!reference || hopsLeft === 0) return undefined;
    const target = this.get(reference.entity);
    const { property } = reference;
    const named = property ?? target.idProperty;
    if (named === undefined) return idOf(target);
    return target.keys.get(named) ?? this.follow(listedIn(target.info, named)?.references, hopsLeft - 1);
  }
}

function listedIn<Name>({ properties }: EntityInfo<Name>, name: string): PropertyInfo<Name> | undefined {
  return Object.hasOwn(properties, name) ? properties[name] : undefined;
}

function scopeColumn<Name>(info: EntityInfo<Name>, key: string, name: string): string {
  const scope = listedIn(info, name);
  if (scope) return scope.column ?? name;
  throw invalidOption(
    `The scope of ${info.name}.${key}`,
    name,
    `one of ${Object.keys(info.properties).join(', ')}`,
  );
}

function fieldOf<Name>(
  info: EntityInfo<Name>,
  property: string,
  spec: KeySpec,
  own: PropertyInfo<Name>,
): KeyField {
  const {
    entity = info.name,
    table = info.table ?? info.name,
    schema = info.schema,
    column = property,
  } = own;
  const { as = spec.as ?? 'string', isId = false, options: _holdsSecret, ...facts } = own;
  const isPadded = as === 'string' && (own.isText ? isPaddedInText(spec) : spec.as === 'padded');
  return new KeyField(spec, {
    ...facts,
    entity,
    property,
    schema,
    table,
    column,
    isId,
    as: isPadded ? 'padded' : as,
  });
}
