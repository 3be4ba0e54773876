import { KeyField, keySpec } from 'keyflake/kit';
import { expect, test } from 'vitest';
import { typed } from '../support/helpers.js';

function load(as, stored) {
  const field = new KeyField(keySpec('ticket', 'The key'), { entity: 'Order', property: 'id', as });
  return field.format(field.parseStored(stored));
}

test('an old negative key is never rounded or padded', () => {
  expect(load('number', '-9007199254740991')).toBe(-9007199254740991);
  expect(() => load('number', '-9007199254740993')).toThrow(typed('PRECISION_LOST'));
  expect(load('padded', '-1')).toBe('-1');
});
