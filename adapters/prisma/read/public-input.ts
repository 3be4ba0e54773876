// Turns the public ids in a call into keys, by Prisma's own grammar of arguments.
import { KeyflakeError, noteSentKey, type PublicConverter } from '../../kit/index.js';
import {
  type HiddenField,
  MEANINGLESS,
  type PublicColumns,
  SELECTION,
  type State,
} from '../declare/public-columns.js';
import type { Data, EngineCall, EngineQuery } from '../patches/internals.js';

export type ConverterOf = (field: HiddenField) => PublicConverter;

/** As against a value, which the client has tagged with its `$type`. */
const isObject = (value: unknown): value is Data =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !('$type' in value);

function mapEntries(object: Data, map: (name: string, value: unknown) => unknown): Data {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, map(name, value)]));
}

/** Turns the public ids in a call's arguments into keys. */
export class PublicInput {
  constructor(
    private readonly columns: PublicColumns,
    private readonly converterOf: ConverterOf,
    private readonly sent: Map<unknown, string>,
  ) {}

  convert(call: EngineCall): EngineCall {
    const { modelName: model = '', action, query } = call;
    const root = this.columns.roots[model]?.[action.replace(/One$/, '')];
    if (root === undefined)
      throw new KeyflakeError(
        'UNSUPPORTED',
        `keyflake cannot find the keys in ${model}.${action}. Run "prisma generate", or upgrade keyflake.`,
      );
    for (const aggregate of ['_sum', '_avg']) {
      const names = Object.keys((query.selection[aggregate] as EngineQuery | undefined)?.selection ?? {});
      if (names.some((name) => this.columns.fields[model]?.[name])) throw meaningless(aggregate);
    }
    return { ...call, query: this.inQuery(root, query) };
  }

  private step(state: number, name: string): State[string] | undefined {
    const steps = this.columns.states[state] as State;
    return Object.hasOwn(steps, name) ? steps[name] : undefined;
  }

  private inQuery(state: number, query: EngineQuery): EngineQuery {
    const selectable = this.step(state, SELECTION) as number;
    const selection = mapEntries(query.selection, (name, inner) => {
      const next = isObject(inner) ? this.step(selectable, name) : undefined;
      return typeof next === 'number' ? this.inQuery(next, inner as unknown as EngineQuery) : inner;
    });
    return { ...query, arguments: this.inInput(state, query.arguments) as Data, selection };
  }

  private inInput(state: number, value: unknown): unknown {
    if (Array.isArray(value)) return value.map((each) => this.inInput(state, each));
    if (!isObject(value)) return value;
    return mapEntries(value, (name, inner) => {
      const step = this.step(state, name);
      if (step === undefined) return inner;
      if (typeof step === 'number') return this.inInput(step, inner);
      if (typeof step === 'string')
        return this.inKey(this.columns.fields[step]?.[name] as HiddenField, inner);
      // As Prisma does, take it for the wrapper only if nothing else stands beside it, and every name inside is a field.
      const isAlone = Object.keys(value).every((each) => each === name || each === 'where');
      const isWrapper =
        isAlone && isObject(inner) && Object.keys(inner).every((each) => step.names.includes(each));
      return isWrapper ? this.inInput(step.next, inner) : inner;
    });
  }

  private inKey(field: HiddenField, value: unknown): unknown {
    const tag = (value as { $type?: string } | null)?.$type;
    if (value === null || tag === 'FieldRef') return value;
    if (Array.isArray(value)) return value.map((each) => this.inKey(field, each));
    if (isObject(value)) {
      return mapEntries(value, (name, operand) => {
        if ((MEANINGLESS as readonly string[]).includes(name)) throw meaningless(name);
        return name === '_count' || name === 'mode' ? operand : this.inKey(field, operand);
      });
    }
    const key = this.converterOf(field).unwrap(tag === 'BigInt' ? 0n : value);
    noteSentKey(this.sent, key, value as string);
    if (field.type === 'String') return `${key}`;
    // Prisma refuses a key that an Int cannot hold, and must be given every digit of it.
    return field.type === 'Int' && Number.isSafeInteger(Number(key))
      ? Number(key)
      : { $type: 'BigInt', value: `${key}` };
  }
}

function meaningless(operation: string): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    `${operation} has no meaning for a public id, and would tell of its key. Compare whole ids.`,
  );
}
