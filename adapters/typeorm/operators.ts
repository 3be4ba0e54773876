import { FindOperator, type ValueTransformer } from 'typeorm';
import { releaseWide, wrapMethod } from '../kit/index.js';

/** The transformers of key columns. */
export const keyTransformers = releaseWide('typeorm-transformers', () => new WeakSet<object>());
const givenOperands = new WeakMap<object, unknown>();

/**
 * TypeORM transforms an operator such as `In([…])` in place. Used again, it would hold stored keys, which a public
 * column refuses. So each use starts from what it was given.
 */
export function hookOperators(): void {
  wrapMethod<{ _value: unknown }, [ValueTransformer]>(
    FindOperator.prototype,
    'transformValue',
    (operator, [transformer], transform) => {
      if (keyTransformers.has(transformer)) {
        if (!givenOperands.has(operator)) givenOperands.set(operator, operator._value);
        operator._value = givenOperands.get(operator);
      }
      return transform(transformer);
    },
  );
}
