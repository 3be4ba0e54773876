// Describes a contract's models to the kit, with the user's choices of keys.
import {
  type EntityInfo,
  invalidOption,
  type KeyChoice,
  KeyflakeError,
  type KeySpec,
  keySpec,
  type PropertyInfo,
  type PublicSpelling,
} from '../kit/index.js';
import { type Column, type Model, pathOf } from './contract.js';

const FORMS: Record<string, PropertyInfo<string>['as']> = { int4: 'number', int8: 'bigint', bytea: 'bytes' };
const MAX_INT4 = 2n ** 31n - 1n;

export interface Place {
  model: Model;
  column: Column;
}

const labelOf = ({ model, column }: Place) => `${model.name}.${column.property}`;

export class Entities {
  readonly byPath: Map<string, Model>;
  /** By public name: the column whose keys have it. */
  readonly publicKeys = new Map<string, Place>();
  private readonly chosen = new Map<Column, KeyChoice>();

  constructor(
    readonly models: Map<string, Model>,
    choices: Record<string, KeyChoice | undefined>,
    private readonly spellingOf: (publicName: string) => PublicSpelling,
  ) {
    this.byPath = new Map(
      [...models.values()].toReversed().map((model) => [pathOf(model.schema, model.table), model]),
    );
    const { $allModels: forAll, ...named } = choices;
    for (const [path, choice] of Object.entries(named))
      if (choice) this.chosen.set(this.placeAt(path).column, choice);

    const places = [...models.values()].flatMap((model) =>
      model.columns.map((column) => ({ model, column })),
    );
    for (const { column } of places) {
      const usual = column.generator === 'key' ? column.isId && forAll : column.generator;
      if (usual && !this.chosen.has(column)) this.chosen.set(column, usual);
    }
    // The key is the column that gets keys or, failing that, an id.
    const rank = ({ column }: Place) => (column.generator ? 0 : column.isId ? 1 : 2);
    for (const place of places.toSorted((a, b) => rank(a) - rank(b))) this.notePublicKey(place);
  }

  find(given: unknown): Model {
    const wanted = `${given}`.trim();
    const model =
      this.models.get(wanted) ??
      [...this.models.values()].find(({ name }) => name.toLowerCase() === wanted.toLowerCase());
    if (model) return model;
    throw invalidOption('The model', given, `one of ${[...this.models.keys()].join(', ')}`);
  }

  describe(name: string): EntityInfo<string> {
    const model = this.find(name);
    const properties: EntityInfo<string>['properties'] = {};
    for (const column of model.columns) properties[column.property] = this.describeColumn({ model, column });
    for (const [field, relation] of Object.entries(model.relations)) properties[field] = { relation };
    return { name, table: model.table, schema: model.schema, properties };
  }

  private placeAt(path: string): Place {
    const at = this.models.has(path) ? -1 : path.lastIndexOf('.');
    const model = this.find(at < 0 ? path : path.slice(0, at));
    const column = model.columns.find((each) =>
      at < 0 ? each.isId && !each.target : each.property === path.slice(at + 1),
    );
    if (!column)
      throw invalidOption(
        'An entry in models',
        path,
        `a model with an id, or one of the fields ${model.columns.map(({ property }) => property).join(', ')}`,
      );
    if (column.generator) return { model, column };
    throw new KeyflakeError(
      'NOT_SET_UP',
      `${labelOf({ model, column })} is in models, and Prisma would not ask for its keys. Give it @onCreate(key()), and emit the contract.`,
    );
  }

  private notePublicKey(place: Place): void {
    const { publicName, target, isId, generator } = place.column;
    if (publicName === undefined || target) return;
    const first = this.publicKeys.get(publicName);
    const isKey = generator || (isId && place.model.columns.filter((each) => each.isId).length === 1);
    if (!first) this.publicKeys.set(publicName, place);
    else if (isKey && first.model.table !== place.model.table)
      throw new KeyflakeError(
        'INVALID_OPTION',
        `${labelOf(first)} and ${labelOf(place)} both have the type keyflake.${publicName}, so an id of one would open the other. Give each its own.`,
      );
  }

  private describeColumn(place: Place): PropertyInfo<string> {
    const { column, type, isId, isNullable, publicName } = place.column;
    const as = FORMS[type] ?? 'string';
    const plain = {
      column,
      type,
      isId,
      isNullable,
      isText: as === 'string',
      max: type === 'int4' ? MAX_INT4 : undefined,
    };
    const target = this.targetOf(place);
    const references = target && { entity: target.model.name, property: target.column.property };
    if (publicName === undefined) return { ...plain, as, references, key: this.specOf(place) };
    if (references) return { ...plain, references };

    const own = this.specOf(place) ?? {
      ...keySpec(type === 'uuid' ? 'uuidv4' : 'increment', column),
      isExisting: true,
    };
    const { wrap, unwrap } = this.spellingOf(publicName);
    return {
      ...plain,
      as: 'string',
      wrap,
      unwrap,
      key: { ...own, as: 'string', isPublic: true, publicName, declaration: place.column },
    };
  }

  /** A foreign key that is left as a plain type has no codec, and Prisma says nothing. */
  private targetOf(place: Place): Place | undefined {
    const { target, publicName } = place.column;
    const model = target && this.byPath.get(target.path);
    const column = model?.columns.find((each) => each.column === target?.column);
    if (model && column && column.publicName !== publicName)
      throw new KeyflakeError(
        'KEY_TYPE_MISMATCH',
        `${labelOf(place)} refers to ${labelOf({ model, column })}, and has another type, so it would show raw keys or the wrong ids. Give both ${column.publicName ? `keyflake.${column.publicName}()` : 'one type'}.`,
      );
    if (model && column) return { model, column };
    const key = publicName === undefined ? undefined : this.publicKeys.get(publicName);
    return key?.column === place.column ? undefined : key;
  }

  private specOf(place: Place): KeySpec | undefined {
    const { generator, type } = place.column;
    if (!generator) return undefined;
    const choice = this.chosen.get(place.column);
    if (!choice)
      throw new KeyflakeError(
        'NOT_SET_UP',
        `${labelOf(place)} has @onCreate(key()). Name its kind in models, as { "${labelOf(place)}": "uuidv7" }.`,
      );
    const spec = keySpec(choice, `The key of ${labelOf(place)}`);
    const fits = type.startsWith('int') ? spec.type === 'integer' : type !== 'uuid' || spec.type === 'uuid';
    if (fits && !spec.isExisting) return spec;
    throw new KeyflakeError(
      'KEY_TYPE_MISMATCH',
      `${labelOf(place)} is of type ${type}, which cannot take a ${spec.kind} key. Change its type, or the kind.`,
    );
  }
}
