import type { Collection, Document } from 'mongodb';
import { type KeyField, KeyflakeError, type Scope, type StoredKeys } from '../kit/index.js';
import { type MongoField, typeOf } from './mongo-field.js';
import { scopeFilter, scopeText } from './scopes.js';
import { fieldsIn, type Gap, type Gaps, type Shape } from './shape.js';

const PRIMARY_BIGINTS = { useBigInt64: true, readPreference: 'primary' } as const;

export interface CollectionRules {
  /** Off under a factory, which also covers collections that have ids of their own. */
  castsGiven: boolean;
  /** For an ODM, whose own handle to the collection would read an int64 as a Long. */
  readsBigInts?: boolean;
}

/** Makes and checks the keys of one collection. */
export class CollectionKeys {
  readonly fields: MongoField[];
  /** True once the stored `_id`s are known to be of the right type. */
  isChecked: boolean;

  constructor(
    private readonly collection: Collection,
    readonly shape: Shape,
    readonly rules: CollectionRules,
  ) {
    this.fields = fieldsIn(shape);
    this.isChecked = shape.keys.get('_id')?.options.allowMixedIds ?? !shape.keys.has('_id');
  }

  get name(): string {
    return this.collection.collectionName;
  }

  /** Checks the stored ids and makes sure of the lease, so that `fillNow` has a snowflake to give. */
  async open(): Promise<void> {
    await this.checkStoredTypes();
    for (const field of this.fields) {
      if (field.spec.kind === 'snowflake') await field.keyring.ready(this);
    }
  }

  /** One call to each generator. */
  async fill(gaps: Gaps): Promise<void> {
    if (!this.isChecked) await this.checkStoredTypes();
    for (const [field, places] of gaps) {
      const scopeOf = (gap: Gap) => field.scope.map((name) => scopeText(gap.sibling(name)));
      const { keys } = await field.keyring.takeForRows(field, places, scopeOf, this);
      places.forEach((gap, index) => {
        gap.fill(keys[index]);
      });
    }
  }

  /** For the bulk builders, which cannot wait. */
  fillNow(gaps: Gaps): void {
    for (const [field, places] of gaps) {
      for (const { fill } of places) {
        const key = field.keyring.takeNow(field);
        if (key === undefined)
          throw this.unsupported(`A bulk builder cannot wait for a ${field.spec.kind} key. Use bulkWrite()`);
        fill(key);
      }
    }
  }

  /** A value from the user for a top-level field, in the field's type if it has keys. */
  cast(name: string, value: unknown): unknown {
    const field = this.shape.keys.get(name);
    return field && this.rules.castsGiven && !field.options.allowMixedIds ? field.cast(value) : value;
  }

  async readStored(field: KeyField, scope: Scope = []): Promise<StoredKeys> {
    const { path } = field as MongoField;
    const [name] = path as [string];
    if (path.length === 1)
      return {
        largest: await this.edge(
          name,
          { ...scopeFilter(field as MongoField, scope), [name]: { $gte: 0 } },
          -1,
        ),
      };
    const descend = path.flatMap((step): Document[] => [
      {
        $project: {
          v: step === '$*' ? { $map: { input: { $objectToArray: '$v' }, in: '$$this.v' } } : `$v.${step}`,
        },
      },
      { $unwind: '$v' },
    ]);
    const pipeline = [
      { $project: { v: '$$ROOT' } },
      ...descend,
      { $match: { v: { $gte: 0 } } },
      { $group: { _id: 0, largest: { $max: '$v' } } },
    ];
    return (await this.collection.aggregate<StoredKeys>(pipeline, PRIMARY_BIGINTS).next()) ?? {};
  }

  /** The index sorts by type first, so its two ends show every type but those in between. */
  async checkStoredTypes(): Promise<void> {
    const field = this.shape.keys.get('_id');
    if (!field || this.isChecked) return;
    for (const id of await Promise.all([this.edge('_id', {}, 1), this.edge('_id', {}, -1)])) {
      if (id !== undefined && typeOf(id) !== field.storedType)
        throw field.mismatch(
          `already holds a document whose _id is of type ${typeOf(id) ?? typeof id}. Choose the generator of that type`,
        );
    }
    this.isChecked = true;
  }

  unsupported(problem: string): KeyflakeError {
    return new KeyflakeError('UNSUPPORTED', `${this.name}: ${problem}.`);
  }

  private async edge(name: string, filter: object, direction: 1 | -1): Promise<unknown> {
    const options = { ...PRIMARY_BIGINTS, projection: { [name]: 1 }, sort: { [name]: direction } };
    return (await this.collection.findOne(filter, options))?.[name];
  }
}
