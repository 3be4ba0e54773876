// All that keyflake patches in a SQL driver, under any ORM. mysql2 is only given options.
import { PatchTable } from '../patching/patch-table.js';

export const PATCHES = new PatchTable('better-sqlite3 12 or later', [
  {
    owner: 'Statement',
    parts: ['all', 'get', 'run', 'iterate'],
    reason: 'They round an integer above 2^53. It is read as text, and smaller ones stay numbers.',
  },
  {
    owner: 'Statement',
    parts: ['safeIntegers'],
    reason: "A program's own choice for a statement must stand.",
  },
  { owner: 'Database', parts: ['defaultSafeIntegers'], reason: 'So must its choice for a whole database.' },
]);
