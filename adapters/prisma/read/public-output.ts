// Turns the keys in the engine's reply into public ids, a column at a time.
import type { Cells } from '../../kit/index.js';
import type { HiddenField, PublicColumns } from '../declare/public-columns.js';
import type { Model } from '../declare/schema.js';
import type { EngineCall, EngineReply } from '../patches/internals.js';
import type { ConverterOf } from './public-input.js';

export function publicOutput(
  { fields }: PublicColumns,
  schema: Map<string, Model>,
  converterOf: ConverterOf,
) {
  function inRows(model: string, values: unknown[]): void {
    const rows = values.filter((each) => typeof each === 'object' && each !== null) as Cells[];
    const [first] = rows;
    if (!first) return;
    for (const [name, field] of Object.entries(fields[model] ?? {}))
      if (name in first) inColumn(rows, name, field);

    const related = [
      ...(schema.get(model)?.relations ?? []),
      { name: '_min', type: model },
      { name: '_max', type: model },
    ];
    for (const { name, type } of related)
      if (name in first)
        inRows(
          type,
          rows.flatMap((row) => row[name]),
        );
  }

  /** A value of any shape that is not expected makes `wrap` throw, so no key passes raw. */
  function inColumn(rows: Cells[], name: string, field: HiddenField): void {
    const { wrap, wrapAll } = converterOf(field);
    const others: Cells[] = [];
    for (const row of rows) {
      const value = row[name];
      if (isTagged(value)) row[name] = BigInt(value.value);
      else if (typeof value !== 'number' && value !== null) others.push(row);
    }
    wrapAll(rows, name);
    for (const row of others) {
      const value = row[name];
      row[name] = Array.isArray(value)
        ? value.map((each) => wrap(isTagged(each) ? each.value : each))
        : wrap(value);
    }
  }

  return ({ modelName }: EngineCall, { data }: EngineReply): void => {
    if (modelName !== undefined && data) inRows(modelName, ([] as unknown[]).concat(...Object.values(data)));
  };
}

/** How the engine sends a BigInt. */
const isTagged = (value: unknown): value is { value: string } =>
  (value as { $type?: string } | null)?.$type === 'BigInt';
