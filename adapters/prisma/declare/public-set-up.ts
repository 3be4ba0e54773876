// Joins the generator's output to a client: checks that the two belong together, and describes the hidden fields.
import {
  type KeyedEntity,
  type KeyField,
  KeyflakeError,
  type KeySpec,
  keySpec,
  type PropertyInfo,
  type PublicConverter,
  publicSpelling,
} from '../../kit/index.js';
import { guardOf } from '../patches/guard.js';
import { partsOf, type RawClient } from '../patches/internals.js';
import { PublicInput } from '../read/public-input.js';
import { publicOutput } from '../read/public-output.js';
import type { KeyflakeOptions } from '../types.js';
import type { HiddenField, PublicColumns } from './public-columns.js';
import type { Model } from './schema.js';

const GENERATE =
  'Put generator keyflake { provider = "keyflake" } below the client\'s generator, and run "prisma generate"';

export function checkGenerated(client: RawClient, { publicColumns, publicIds }: KeyflakeOptions): void {
  const guard = guardOf(client);
  const refuse = (message: string) => new KeyflakeError('NOT_SET_UP', `${message}.`);
  if (!guard && (publicColumns || /\/\/\/.*@keyflake\b/i.test(partsOf(client).schemaText)))
    throw refuse(
      `This client was generated without keyflake's generator, and would show raw keys. ${GENERATE}`,
    );
  if (guard && !publicColumns)
    throw refuse(
      'This client was generated with public ids. Give keyflake() the publicColumns of the generated keyflake.ts',
    );
  if (guard && guard.stamp !== publicColumns?.stamp)
    throw refuse(
      'publicColumns is from another schema than the client. Import both from one folder, and run "prisma generate"',
    );
  if (Object.keys(publicColumns?.fields ?? {}).length > 0 && !publicIds)
    throw refuse('This client has public keys. Give keyflake() publicIds: { secret }');
}

/** The hidden fields of one client. `entityOf` is not called until a key is converted. */
export class HiddenFields {
  private readonly converters = new Map<string, PublicConverter>();

  constructor(
    private readonly columns: PublicColumns | undefined,
    private readonly entityOf: (model: string) => KeyedEntity,
  ) {}

  at(model: string, field: string): HiddenField | undefined {
    const fields = this.columns?.fields[model];
    return fields && Object.hasOwn(fields, field) ? fields[field] : undefined;
  }

  readonly converterOf = ({ publicName, key: [model, field] }: HiddenField): PublicConverter => {
    const converter =
      this.converters.get(publicName) ??
      publicSpelling(() => this.entityOf(model).property(field)?.key as KeyField);
    this.converters.set(publicName, converter);
    return converter;
  };

  /** A value that the program holds, as the database does. */
  toStored(model: string, field: string, value: unknown): unknown {
    const hidden = this.at(model, field);
    return hidden ? this.converterOf(hidden).unwrap(value) : value;
  }

  /** What changes in the description of a field. `chosen` is its entry in `models`. */
  describe(model: string, field: string, chosen: KeySpec | undefined): PropertyInfo<string> {
    const hidden = this.at(model, field);
    if (!hidden) return {};
    const { publicName, type, key } = hidden;
    if (key[0] !== model || key[1] !== field)
      return { references: { entity: key[0], property: key[1] }, as: undefined };

    if (chosen && (chosen.publicName ?? publicName) !== publicName)
      throw new KeyflakeError(
        'INVALID_OPTION',
        `The comment on ${model}.${field} names it ${publicName}, and models has another publicName. Leave that out.`,
      );
    if (chosen && (chosen.type === 'integer') === (type === 'String'))
      throw new KeyflakeError(
        'KEY_TYPE_MISMATCH',
        `${model}.${field} is public, so its ${chosen.kind} key cannot be a String. Make it a BigInt.`,
      );
    const own = chosen ?? { ...keySpec(type === 'String' ? 'uuidv4' : 'increment', field), isExisting: true };
    const { wrap, unwrap } = this.converterOf(hidden);
    return {
      key: { ...own, as: 'string', isPublic: true, publicName, declaration: hidden },
      as: 'string',
      wrap,
      unwrap,
    };
  }

  /** From here on the client converts its calls and their results. */
  install(client: RawClient, schema: Map<string, Model>, references: Record<string, unknown> = {}): void {
    const { columns, converterOf } = this;
    const guard = guardOf(client);
    if (!columns || !guard) return;
    for (const [path, target] of Object.entries(references)) this.refuseReference(schema, path, target);
    guard.converter = {
      toStored: (call, sent) => new PublicInput(columns, converterOf, sent).convert(call),
      toPublic: publicOutput(columns, schema, converterOf),
    };
  }

  /** Only a comment can change a field's type. */
  private refuseReference(schema: Map<string, Model>, path: string, target: unknown): void {
    const [model = '', field = ''] = path.split('.');
    const id = [...(schema.get(`${target}`)?.fields.values() ?? [])].find(({ isId }) => isId);
    const hidden = id && this.at(`${target}`, id.name);
    if (!hidden || this.at(model, field) || schema.get(model)?.fields.get(field)?.type === 'Json') return;
    throw new KeyflakeError(
      'KEY_TYPE_MISMATCH',
      `${path} holds a public key, and would show it raw. In place of its entry in references, write "/// @keyflake ref ${hidden.publicName}" above it in the schema.`,
    );
  }
}
