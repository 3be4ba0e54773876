// Reads an adapter's descriptions into entities, and follows their references to the keys that they hold.
import { invalidOption } from '../../../src/input/options.js';
import type { KeyOptions } from '../options.js';
import { type EntityFacts, idOf, type KeyedEntity, nestedEntity, type Property } from './entity.js';
import { type FieldFacts, KeyField } from './field.js';
import { isPaddedInText, type KeySpec } from './spec.js';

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
  /** The column's type, such as `bigint` or `jsonb`. Public ids go by it to tell which columns could hold a key. */
  type?: string;
}

/** A table, model or subdocument, as an adapter describes it. */
export interface EntityInfo<Name> extends EntityFacts {
  /** What `resolve` calls it. Default: what the host does. */
  given?: unknown;
  /** A dotted name leads into a nested object. */
  properties: Record<string, PropertyInfo<Name>>;
  /** For names that cannot be listed. One that this does not know either is looked through. */
  otherProperty?(name: string): PropertyInfo<Name> | undefined;
  /** Those of the other names that are known beforehand. */
  otherNames?: string[];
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
    private readonly makeField: (spec: KeySpec, facts: FieldFacts, options?: KeyOptions) => KeyField,
  ) {}

  get(name: Name): Described<Name> {
    const known = typeof name === 'string' ? this.byText : (this.byObject as Map<Name, Described<Name>>);
    const entity = known.get(name) ?? this.build({ given: name, ...this.describe(name) });
    known.set(name, entity);
    return entity;
  }

  private build(info: EntityInfo<Name>): Described<Name> {
    const keys = new Map<string, KeyField>();
    for (const [name, own] of Object.entries(info.properties)) {
      if (!own.key) continue;
      const scope = own.scope ?? own.key.scope.map((each) => scopeColumn(info, name, each));
      keys.set(name, this.makeField(own.key, factsOf(info, name, own.key, { ...own, scope }), own.options));
    }

    const listed = new Map<string, Property>();
    const paths = Object.keys(info.properties).filter((path) => path.includes('.'));
    const property = (name: string): Property | undefined => {
      const own = listedIn(info, name);
      if (own && !listed.has(name)) listed.set(name, this.resolve(info, name, own, keys.get(name)));
      if (own) return listed.get(name);
      if (paths.some((path) => path.startsWith(`${name}.`)))
        return { entity: nestedEntity(`${info.name}.${name}`, (inner) => property(`${name}.${inner}`)) };
      const other = info.otherProperty?.(name);
      return other && this.resolve(info, name, other);
    };
    const [id, other] = Object.keys(info.properties).filter((name) => info.properties[name]?.isId);
    const { properties, otherProperty: _, otherNames = [], ...facts } = info;
    return {
      ...facts,
      keys: new Map([...keys].filter(([, field]) => !field.spec.isExisting)),
      ownKeys: [...keys.values()],
      idProperty: other ? undefined : id,
      propertyNames: [...new Set([...Object.keys(properties), ...otherNames])],
      property,
      info,
    };
  }

  private resolve(
    info: EntityInfo<Name>,
    name: string,
    own: PropertyInfo<Name>,
    ownKey?: KeyField,
  ): Property {
    const key = ownKey ?? this.follow(own.references, MAX_HOPS);
    const { column, type, as } = own;
    return {
      key,
      column,
      type,
      as,
      leadsTo: key ? undefined : this.targetOf(own.references),
      holder:
        key && !ownKey && own.as ? new KeyField(key.spec, factsOf(info, name, key.spec, own)) : undefined,
      isUnresolved: own.isReference && !key,
      entity: own.relation === undefined ? undefined : this.get(own.relation),
    };
  }

  private targetOf(reference: PropertyInfo<Name>['references']): Property['leadsTo'] {
    const entity = reference && this.get(reference.entity);
    const name = reference?.property ?? entity?.idProperty;
    return entity && name !== undefined ? { entity, name } : undefined;
  }

  private follow(reference: PropertyInfo<Name>['references'], hopsLeft: number): KeyField | undefined {
    if (!reference || hopsLeft === 0) return undefined;
    const target = this.get(reference.entity);
    const { property } = reference;
    const named = property ?? target.idProperty;
    if (named === undefined) return idOf(target);
    const own = target.ownKeys.find(({ facts }) => facts.property === named);
    return own ?? this.follow(listedIn(target.info, named)?.references, hopsLeft - 1);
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

function factsOf<Name>(
  info: EntityInfo<Name>,
  property: string,
  spec: KeySpec,
  own: PropertyInfo<Name>,
): FieldFacts {
  const {
    entity = info.name,
    table = info.table ?? info.name,
    schema = info.schema,
    column = property,
  } = own;
  const { as = spec.as ?? 'string', isId = false, options: _holdsSecret, ...facts } = own;
  const isPadded = as === 'string' && (own.isText ? isPaddedInText(spec) : spec.as === 'padded');
  return {
    ...facts,
    entity,
    property,
    schema,
    table,
    column,
    isId,
    as: isPadded ? 'padded' : as,
  };
}
