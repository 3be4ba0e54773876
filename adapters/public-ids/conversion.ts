// What one call of toPublic or fromPublic knows, and what it has met that nothing declares.
import { KeyflakeError } from '../../src/errors.js';
import { invalidOption } from '../../src/input/options.js';
import type { KeyedEntity } from '../kit/declare/entity.js';
import { isShownAsIs } from './names.js';
import { PLAIN_DATA, type Place, type PublicSchema } from './schema.js';

/** Names that the schema lacks, at any depth: the entity whose rows or ids are there, or `false` for a value that is no key. */
export type Places<Entity> = Record<string, Entity | false>;

/** Input from outside may hold any number of names, of any length. */
const MAX_NAMES_SHOWN = 30;
const MAX_NAME_LENGTH = 100;

export class Conversion {
  private readonly named = new Map<string, Place>();
  private readonly known = new Map<KeyedEntity, Map<string, Place | undefined>>();
  private readonly undeclaredColumns = new Set<string>();
  /** Each unknown name, with its path from an entity. */
  private readonly unknownNames = new Map<string, string>();
  private keyTypes?: ReadonlySet<string>;

  constructor(
    readonly schema: PublicSchema,
    places: Places<unknown> | undefined,
  ) {
    if (places !== undefined && (typeof places !== 'object' || places === null))
      throw invalidOption('The places', places, 'an object such as { nextCursor: Invoice }');
    for (const [name, place] of Object.entries(places ?? {}))
      this.named.set(
        name,
        place === false ? PLAIN_DATA : this.checked(schema.placeOf(schema.entities.find(place))),
      );
  }

  /** What the caller has said of a name, which goes before the schema. */
  placeNamed(name: string): Place | undefined {
    return this.named.get(name);
  }

  /** Undefined for a name that neither the caller nor the schema knows. */
  placeIn(entity: KeyedEntity, name: string): Place | undefined {
    const named = this.named.get(name);
    if (named) return named;
    const places = this.known.get(entity) ?? new Map<string, Place | undefined>();
    if (places.has(name)) return places.get(name);
    const place = this.schema.placeIn(entity, name);
    this.known.set(entity, places.set(name, place && this.checked(place)));
    return place;
  }

  /** A key with no name or no secret is refused even where it is null. */
  checked(place: Place): Place {
    if (place.key && !isShownAsIs(place.key)) this.schema.cipherOf(place.key);
    return place;
  }

  hasKeyType(value: unknown): boolean {
    this.keyTypes ??= this.schema.keyTypes();
    return this.keyTypes.has(typeof value);
  }

  noteUndeclared(entity: KeyedEntity, name: string): void {
    this.undeclaredColumns.add(`${entity.name}.${name}`);
  }

  noteUnknown(owner: string, name: string): void {
    const shown = name.slice(0, MAX_NAME_LENGTH);
    if (this.unknownNames.size < MAX_NAMES_SHOWN) this.unknownNames.set(shown, `${owner}.${shown}`);
  }

  /** Throws for all that was noted, in one error. */
  finish(): void {
    const { schema, undeclaredColumns, unknownNames } = this;
    if (undeclaredColumns.size + unknownNames.size === 0 || schema.settings?.strict === false) return;
    const messages = [
      unknownNames.size > 0 && this.explainUnknownNames(),
      undeclaredColumns.size > 0 && schema.undeclaredColumns([...undeclaredColumns]).message,
    ];
    throw new KeyflakeError('UNDECLARED', messages.filter(Boolean).join('\n'));
  }

  private explainUnknownNames(): string {
    const entries = (names: string[]) =>
      `{ ${names.map((name) => `${JSON.stringify(name)}: false`).join(', ')} }`;
    const paths = [...this.unknownNames.values()];
    const inCall = `${paths.join(', ')} could hold a hidden key, and is not in the schema. Pass ${entries([...this.unknownNames.keys()])} as the last argument, with the entity in place of false wherever its rows or keys are.`;
    const hasUnlistedColumns = this.schema.entities.all().some((entity) => entity.hasUnlistedColumns);
    return hasUnlistedColumns
      ? `${inCall} Or declare columns once, in publicIds.references: ${entries(paths)}`
      : inCall;
  }
}
