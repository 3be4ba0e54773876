// JSON has no bigint.

/** For `JSON.stringify(value, bigIntReplacer)`: writes each bigint as a string, with every digit. */
export function bigIntReplacer(_name: string, value: unknown): unknown {
  return typeof value === 'bigint' ? `${value}` : value;
}
