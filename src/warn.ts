// Warnings.
import { platform } from './platform/node.js';
import { processWide } from './process-wide.js';

/** A process warning of the type KeyflakeWarning, once for each text. */
export function warn(message: string): void {
  const given = processWide('warnings', () => new Set<string>());
  if (given.has(message)) return;
  given.add(message);
  platform.warn(message);
}
