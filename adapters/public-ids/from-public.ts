// Reads the public ids in input from outside: an id, a body or a filter. Only what changes is copied.
import { notFound } from '../../src/public-id/refusal.js';
import type { KeyedEntity } from '../kit/declare/entity.js';
import type { KeyField } from '../kit/declare/field.js';
import type { Conversion } from './conversion.js';
import { isShownAsIs } from './names.js';
import { isClause, isComparison, NOT_COMPARISONS, OPTIONS, SELECTIONS } from './query-words.js';
import type { Place } from './schema.js';
import { isPlain, isRecord, MAX_DEPTH, mapItems, mapValues, tooDeep } from './values.js';

/** Copies one of a library's own operator objects with other operands. Undefined if the value is not one. */
export type MapOperator = (value: object, map: (operand: unknown) => unknown) => unknown;

/** Where a value stands. */
interface Spot {
  owner: string;
  name: string;
  depth: number;
  /** It is in a selection, where `id: true` is a flag. */
  isSelection?: boolean;
}

export function fromPublic(
  entity: KeyedEntity,
  input: unknown,
  conversion: Conversion,
  mapOperator?: MapOperator,
): unknown {
  for (const each of [input].flat()) refuseFilterAsId(entity, each, conversion);
  const place = conversion.checked(conversion.schema.placeOf(entity));
  const spot = { owner: entity.name, name: entity.idProperty ?? 'id', depth: 0 };
  const result = new Reader(conversion, mapOperator).read(place, input, spot);
  conversion.finish();
  return result;
}

/** A program that expects one id would put `{ "$ne": null }` into its query. */
function refuseFilterAsId(entity: KeyedEntity, input: unknown, conversion: Conversion): void {
  const names = isPlain(input) ? Object.keys(input) : [];
  if (names.some((name) => isComparison(name) && !conversion.placeIn(entity, name)))
    throw notFound(`The input is not a public id of ${entity.name}: it is not text.`);
}

class Reader {
  /** Input that shares its parts is read once for each part, and not once for each way to it. */
  private readonly results = new Map<object, Map<object, unknown>>();
  private readonly clauses = new Map<KeyedEntity, Place>();

  constructor(
    private readonly conversion: Conversion,
    private readonly mapOperator: MapOperator | undefined,
  ) {}

  read(place: Place, value: unknown, spot: Spot): unknown {
    if (value === null || value === undefined || (!place.key && !place.entity)) return value;
    if (spot.depth > MAX_DEPTH) throw tooDeep(spot.owner);
    if (typeof value !== 'object') return this.readValue(place, value, spot);
    const known = this.results.get(place) ?? new Map<object, unknown>();
    this.results.set(place, known);
    if (!known.has(value)) known.set(value, this.readObject(place, value, spot));
    return known.get(value);
  }

  private readObject(place: Place, value: object, spot: Spot): unknown {
    const again = (operand: unknown) => this.read(place, operand, { ...spot, depth: spot.depth + 1 });
    if (Array.isArray(value)) return mapItems(value, again);
    const operator = this.mapOperator?.(value, again);
    if (operator !== undefined) return operator;

    const { entity, key } = place;
    const isOperators = key && spot.depth > 0 && isPlain(value) && Object.keys(value)[0]?.startsWith('$');
    if (entity && isRecord(value) && !isOperators)
      return mapValues(value, (name, each) => this.readField(entity, name, each, spot));
    if (key && isPlain(value))
      return mapValues(value, (name, operand) => (NOT_COMPARISONS.has(name) ? operand : again(operand)));
    return this.readValue(place, value, spot);
  }

  private readField(entity: KeyedEntity, name: string, value: unknown, outer: Spot): unknown {
    const spot = { owner: entity.name, name, depth: outer.depth + 1, isSelection: outer.isSelection };
    const place = SELECTIONS.has(name) && outer.isSelection ? undefined : this.placeAt(entity, name);
    if (place) {
      if ((place.isUndeclared || place.isUnresolved) && !spot.isSelection)
        this.conversion.noteUndeclared(entity, name);
      return this.read(place, value, spot);
    }
    if (OPTIONS.has(name)) return value;
    if (isClause(name) || SELECTIONS.has(name))
      return this.read(this.clauseOf(entity), value, { ...spot, isSelection: SELECTIONS.has(name) });
    this.checkUnknown(value, spot);
    return value;
  }

  /** Follows a dotted path, such as MongoDB's `lines.0.product`. */
  private placeAt(entity: KeyedEntity, path: string): Place | undefined {
    const whole = this.conversion.placeIn(entity, path);
    if (!path.includes('.') || whole?.key) return whole;
    let place: Place | undefined = { entity };
    for (const name of path.split('.').filter((step) => !/^(\d+|\$.*)$/.test(step))) {
      if (place?.entity) place = this.conversion.placeIn(place.entity, name);
    }
    return place;
  }

  private clauseOf(entity: KeyedEntity): Place {
    const place = this.clauses.get(entity) ?? { entity };
    this.clauses.set(entity, place);
    return place;
  }

  private readValue({ key, holder = key, entity, leadsTo }: Place, value: unknown, spot: Spot): unknown {
    if (spot.isSelection) return value;
    if (key) return isShownAsIs(key) ? value : (holder as KeyField).format(this.decode(key, value, spot));
    const isId = leadsTo || (spot.depth === 0 && entity?.idProperty);
    if (!isId) this.checkUnknown(value, spot);
    return value;
  }

  private decode(field: KeyField, value: unknown, { owner, name }: Spot) {
    const cipher = this.conversion.schema.cipherOf(field);
    const key = cipher.tryDecode(value);
    if (key === undefined) throw cipher.refusal(`${owner}.${name}`, value);
    return key;
  }

  /** From outside, any text could be an id. */
  private checkUnknown(value: unknown, { owner, name }: Spot): void {
    if (value === null || value instanceof Date) return;
    const couldBeKey = typeof value === 'object' || typeof value === 'string';
    if (couldBeKey || this.conversion.hasKeyType(value)) this.conversion.noteUnknown(owner, name);
  }
}
