import { expect } from 'vitest';
import { keyflake } from './helpers.js';

/** Each finding as one line: its severity, check and subject. */
export async function doctor(url) {
  const { code, stdout, stderr } = await keyflake(['doctor', '--db', url, '--json']);
  expect(stderr).toBe('');
  return {
    code,
    found: JSON.parse(stdout).map(
      ({ severity, check, subject }) => `${severity} ${check} ${subject.replace(/public(\.|: )/, '')}`,
    ),
  };
}
