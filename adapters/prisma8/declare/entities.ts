// Describes a contract's models to the kit, with the user's choices of keys.

import {
  type EntityInfo,
  invalidOption,
  type KeyChoice,
  KeyflakeError,
  type KeySpec,
  keySpec,
  type PropertyInfo,
  type PublicConverter,
} from '../../kit/index.js';
import { largestInteger } from '../../sql/column-types.js';
import { type Column, type Model, pathOf } from './contract.js';

const FORMS: Record<string, PropertyInfo<string>['as']> = { int4: 'number', int8: 'bigint', bytea: 'bytes' };

export interface FieldOfModel {
  model: Model;
  column: Column;
}

const labelOf = ({ model, column }: FieldOfModel) => `${model.name}.${column.property}`;

export class Entities {
  readonly byPath: Map<string, Model>;
  /** By public name: the column whose keys have it. */
  readonly publicKeys = new Map<string, FieldOfModel>();
  private readonly chosen = new Map<Column, KeyChoice>();

  constructor(
    readonly models: Map<string, Model>,
    choices: Record<string, KeyChoice | undefined>,
    private readonly converterOf: (publicName: string) => PublicConverter,
  ) {
    this.byPath = new Map(
      [...models.values()].toReversed().map((model) => [pathOf(model.schema, model.table), model]),
    );
    const { $allModels: forAll, ...named } = choices;
    for (const [path, choice] of Object.entries(named))
      if (choice) this.chosen.set(this.fieldAt(path).column, choice);

    const all = [...models.values()].flatMap((model) => model.columns.map((column) => ({ model, column })));
    for (const { column } of all) {
      const usual = column.generator === 'key' ? column.isId && forAll : column.generator;
      if (usual && !this.chosen.has(column)) this.chosen.set(column, usual);
    }
    // The key is the column that gets keys or, failing that, an id.
    const rank = ({ column }: FieldOfModel) => (column.generator ? 0 : column.isId ? 1 : 2);
    for (const subject of all.toSorted((a, b) => rank(a) - rank(b))) this.notePublicKey(subject);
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

  private fieldAt(path: string): FieldOfModel {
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

  private notePublicKey(subject: FieldOfModel): void {
    const { publicName, target, isId, generator } = subject.column;
    if (publicName === undefined || target) return;
    const first = this.publicKeys.get(publicName);
    const isKey = generator || (isId && subject.model.columns.filter((each) => each.isId).length === 1);
    if (!first) this.publicKeys.set(publicName, subject);
    else if (isKey && first.model.table !== subject.model.table)
      throw new KeyflakeError(
        'INVALID_OPTION',
        `${labelOf(first)} and ${labelOf(subject)} both have the type keyflake.${publicName}, so an id of one would open the other. Give each its own.`,
      );
  }

  private describeColumn(subject: FieldOfModel): PropertyInfo<string> {
    const { column, type, isId, isNullable, publicName } = subject.column;
    const as = FORMS[type] ?? 'string';
    const plain = {
      column,
      type,
      isId,
      isNullable,
      isText: as === 'string',
      max: type === 'int4' ? largestInteger(32) : undefined,
    };
    const target = this.targetOf(subject);
    const references = target && { entity: target.model.name, property: target.column.property };
    if (publicName === undefined) return { ...plain, as, references, key: this.specOf(subject) };
    if (references) return { ...plain, references };

    const own = this.specOf(subject) ?? {
      ...keySpec(type === 'uuid' ? 'uuidv4' : 'increment', column),
      isExisting: true,
    };
    const { wrap, unwrap } = this.converterOf(publicName);
    return {
      ...plain,
      as: 'string',
      wrap,
      unwrap,
      key: { ...own, as: 'string', isPublic: true, publicName, declaration: subject.column },
    };
  }

  /** A foreign key that is left as a plain type has no codec, and Prisma says nothing. */
  private targetOf(subject: FieldOfModel): FieldOfModel | undefined {
    const { target, publicName } = subject.column;
    const model = target && this.byPath.get(target.path);
    const column = model?.columns.find((each) => each.column === target?.column);
    if (model && column && column.publicName !== publicName)
      throw new KeyflakeError(
        'KEY_TYPE_MISMATCH',
        `${labelOf(subject)} refers to ${labelOf({ model, column })}, and has another type, so it would show raw keys or the wrong ids. Give both ${column.publicName ? `keyflake.${column.publicName}()` : 'one type'}.`,
      );
    if (model && column) return { model, column };
    const key = publicName === undefined ? undefined : this.publicKeys.get(publicName);
    return key?.column === subject.column ? undefined : key;
  }

  private specOf(subject: FieldOfModel): KeySpec | undefined {
    const { generator, type } = subject.column;
    if (!generator) return undefined;
    const choice = this.chosen.get(subject.column);
    if (!choice)
      throw new KeyflakeError(
        'NOT_SET_UP',
        `${labelOf(subject)} has @onCreate(key()). Name its kind in models, as { "${labelOf(subject)}": "uuidv7" }.`,
      );
    const spec = keySpec(choice, `The key of ${labelOf(subject)}`);
    const fits = type.startsWith('int') ? spec.type === 'integer' : type !== 'uuid' || spec.type === 'uuid';
    if (fits && !spec.isExisting) return spec;
    throw new KeyflakeError(
      'KEY_TYPE_MISMATCH',
      `${labelOf(subject)} is of type ${type}, which cannot take a ${spec.kind} key. Change its type, or the kind.`,
    );
  }
}
