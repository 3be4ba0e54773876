// The keys of one collection: how given ones are cast, and whether the stored ones suit the new.
import type { Collection } from 'mongodb';
import { KeyflakeError, type Keys, type NewRow } from '../kit/index.js';
import { typeOf } from './declare/document-key.js';
import type { Shape } from './declare/shape.js';
import { type DocumentClient, keysOfShape } from './host.js';
import { firstValue } from './read/stored-keys.js';

export interface CollectionRules {
  client: DocumentClient;
  /** Off under a factory, which also covers collections that have ids of their own. */
  castsGiven: boolean;
  /** For an ODM, whose own handle to the collection would read an int64 as a Long. */
  readsBigInts?: boolean;
}

/** Makes and checks the keys of one collection. */
export class CollectionKeys {
  readonly keys: Keys<Shape>;
  /** True once the stored keys are known to suit the new ones. */
  isChecked = false;
  readonly hasTextKeys: boolean;

  constructor(
    readonly collection: Collection,
    readonly shape: Shape,
    readonly rules: CollectionRules,
  ) {
    this.keys = keysOfShape(shape, rules.client, {
      collection: async () => collection,
      checked: () => this.checked(),
    });
    this.hasTextKeys = [...shape.keys.values()].some(({ storedType }) => storedType === 'string');
  }

  async insert<T>(rows: NewRow<Shape>[], write: () => T): Promise<T> {
    if (!this.isChecked) await Promise.all([this.checked(), rows.length > 0 && this.keys.lease()]);
    return this.keys.insert(rows, undefined, write);
  }

  /** A value from the user for a top-level field, in the field's type if it has keys. */
  cast(name: string, value: unknown): unknown {
    const key = this.casting(name);
    return key ? key.cast(value) : value;
  }

  /** Each value under which such a key may be stored. */
  letterCases(name: string, value: unknown): unknown[] {
    const own = this.cast(name, value);
    return own !== value && this.casting(name)?.isInOtherCase(value) ? [own, value] : [own];
  }

  /** Those of the values that the collection holds in that letter case, though it is not the field's own. */
  async storedLetterCases(name: string, values: unknown[]): Promise<unknown[]> {
    const others = values.filter((value) => this.letterCases(name, value).length > 1);
    if (others.length === 0) return [];
    return this.collection.distinct(name, { [name]: { $in: others } }, { readPreference: 'primary' });
  }

  private casting(name: string) {
    const key = this.shape.keys.get(name);
    return this.rules.castsGiven && !key?.allowsMixedIds ? key : undefined;
  }

  /** Tickets are checked as they are taken. Snowflakes are checked here, since some are made before any write. */
  async checked(): Promise<void> {
    if (this.isChecked) return;
    const fields = [...this.keys.entity(this.shape).keys.values()].filter(
      ({ spec }) => spec.kind !== 'ticket',
    );
    await Promise.all([this.checkIdType(), ...fields.map((field) => this.keys.checkTable(field))]);
    this.isChecked = true;
  }

  /** The index sorts by type first, so its two ends show every type but those in between. */
  private async checkIdType(): Promise<void> {
    const { collection } = this;
    const key = this.shape.keys.get('_id');
    if (!key || key.allowsMixedIds) return;
    for (const id of await Promise.all([
      firstValue(collection, '_id', {}, 1),
      firstValue(collection, '_id', {}, -1),
    ])) {
      if (id !== undefined && typeOf(id) !== key.storedType)
        throw key.mismatch(
          `already holds a document whose _id is of type ${typeOf(id) ?? typeof id}. Choose the generator of that type`,
        );
    }
  }

  unsupported(problem: string): KeyflakeError {
    return new KeyflakeError('UNSUPPORTED', `${this.collection.collectionName}: ${problem}.`);
  }
}
