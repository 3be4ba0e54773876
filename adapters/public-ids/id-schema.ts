// `parseId` as a validator. Nothing is looked up before the first use, so it can be made while routes are declared.
import { KeyflakeError } from '../../src/errors.js';
import type { KeyedEntity } from '../kit/declare/entity.js';
import { publicNameOf } from './names.js';
import { entityIdOf, parseId } from './parse-id.js';
import type { PublicSchema } from './schema.js';
import type { IdSchema } from './types.js';

type Standard = IdSchema['~standard'];

export function idSchema(schema: PublicSchema, entityOf: () => KeyedEntity): IdSchema {
  function validate(text: unknown) {
    try {
      return { value: parseId(schema, entityOf(), text) };
    } catch (error) {
      if (!(error instanceof KeyflakeError) || error.code !== 'INVALID_PUBLIC_ID') throw error;
      return { issues: [{ message: error.message }] };
    }
  }

  function input() {
    const { key, cipher } = entityIdOf(schema, entityOf());
    const pattern = cipher?.pattern ?? (key.spec.type === 'integer' ? '^[0-9]{1,19}$' : undefined);
    return { type: 'string', description: `An id of ${publicNameOf(key)}`, ...(pattern && { pattern }) };
  }

  function output() {
    const { key, holder, cipher } = entityIdOf(schema, entityOf());
    if (key.spec.isPublic || (!cipher && holder.facts.as === 'string')) return input();
    return { type: ['bigint', 'number'].includes(holder.facts.as) ? 'integer' : 'string' };
  }

  const standard: Standard = { version: 1, vendor: 'keyflake', validate, jsonSchema: { input, output } };
  return { '~standard': standard, _zod: asZodField(standard) as unknown as IdSchema['_zod'] };
}

/** The compiler lets any value into `z.object({ id })`, and Zod 4 runs only what has this shape. */
function asZodField({ validate, jsonSchema }: Standard) {
  return {
    def: { type: 'custom' },
    traits: new Set(['$ZodType']),
    toJSONSchema: () => jsonSchema.input(),
    run(payload: { value: unknown; issues: object[] }) {
      const result = validate(payload.value);
      if (result.issues) payload.issues.push({ code: 'custom', input: payload.value, ...result.issues[0] });
      else payload.value = result.value;
      return payload;
    },
  };
}
