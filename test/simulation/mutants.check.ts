// Breaks a copy of the source in one way at a time, to show that the simulation can fail.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { projectScratchFolder } from '../support/databases.js';
import { firstProblemIn } from './search.js';

test.each([
  [
    'mints before its write is acknowledged',
    'lease/lease.ts',
    /const acknowledged = await (.*);/,
    '$1.catch(() => {}); const acknowledged = true;',
  ],
  ['releases without the token', 'lease/lease.ts', ' || current.token !== grant.token', ''],
  ["ignores its range's end", 'snowflake/sequencer.ts', 'tick > this.lastAllowed', 'false'],
  ["releases below its range's start", 'lease/lease.ts', 'Math.max(grant.from, usedUntil)', 'usedUntil'],
  ['does not change halves', 'lease/vacancies.ts', 'era.losses % 2', '0'],
  ['quarantines no id', 'lease/vacancies.ts', '? end : 0', '? 0 : 0'],
  [
    'does not jump',
    'recovery/counter-note.ts',
    'BigInt(jumpsNeeded(note, era, state)) * jumpSize(note, state)',
    '0n',
  ],
  ['writes under any identity', 'store/call-store.ts', /^ {4}identity,$/m, ''],
  [
    'overlooks a forced quorum',
    'recovery/identity.ts',
    '!followsOn || 2 * seen.size <= recorded.size',
    'false',
  ],
  [
    'takes a late node for a loss',
    'lease/lease.ts',
    'await this.isUpToDate(held.workerId, current, era)',
    'true',
    /loss was seen/,
  ],
  ['raises a counter that went back', 'ticket/counter.ts', 'this.ownJump !== floor', 'false'],
  [
    'does not wait after a loss',
    'ticket/counter.ts',
    'this.settledEra !== era.since',
    'false',
    /repeated|not above/,
    1300,
  ],
])(
  'a copy of the source that %s is caught',
  async (_, file, sound, broken, problem = /repeated/, first = 0) => {
    const copy = projectScratchFolder();
    cpSync('src', copy, { recursive: true });
    const source = readFileSync(join(copy, file), 'utf8');
    expect(source).toMatch(sound);
    writeFileSync(join(copy, file), source.replace(sound, broken));
    expect(await firstProblemIn(copy, problem, first)).toBeDefined();
  },
);
