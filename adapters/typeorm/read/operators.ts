// Lets a find operator on a key be used more than once.
import { FindOperator, type ValueTransformer } from 'typeorm';
import { releaseWide } from '../../kit/index.js';
import { PATCHES } from '../patches/table.js';

/** The transformers of key columns. */
export const keyTransformers = releaseWide('typeorm-transformers', () => new WeakSet<object>());
const givenOperands = new WeakMap<object, unknown>();

/**
 * TypeORM transforms an operator such as `In([…])` in place. Used again, it would hold stored keys, which a public
 * column refuses. So each use starts from what it was given.
 */
export function hookOperators(): void {
  PATCHES.wrap<{ _value: unknown }, [ValueTransformer]>(
    FindOperator.prototype,
    'FindOperator.transformValue',
    (operator, [transformer], transform) => {
      if (keyTransformers.has(transformer)) {
        if (!givenOperands.has(operator)) givenOperands.set(operator, operator._value);
        operator._value = givenOperands.get(operator);
      }
      return transform(transformer);
    },
  );
}
