#!/usr/bin/env node
// The `keyflake` command.
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { addBench } from './bench/command.js';
import { addDoctor } from './doctor/command.js';
import { addInspect } from './inspect.js';
import { addLeases } from './leases.js';
import { addMigrate } from './migrate/command.js';
import { addNew } from './new.js';
import { fail, interruption, withoutPasswords } from './output.js';
import { isCalledByPrisma, servePrisma } from './prisma/serve.js';
import { addPublicId } from './public-id.js';
import { addRange } from './range.js';
import { addRecover } from './recover.js';
import { addSchema } from './schema.js';

const { version } = createRequire(import.meta.url)('keyflake/package.json');

const program = new Command('keyflake')
  .description('Make, read and benchmark primary keys that never collide.')
  .version(version)
  .configureOutput({ writeErr: (text) => process.stderr.write(withoutPasswords(text)) })
  .showHelpAfterError('Run with --help for the options and examples.')
  .addHelpText(
    'after',
    `
Examples:
  keyflake new uuidv7 --count 3
  keyflake inspect 175928847299117063 --layout discord
  keyflake bench --html report.html`,
  );

for (const add of [
  addNew,
  addInspect,
  addPublicId,
  addRange,
  addLeases,
  addRecover,
  addSchema,
  addDoctor,
  addMigrate,
  addBench,
])
  add(program);

await (isCalledByPrisma() ? servePrisma() : program.parseAsync()).catch((error) => {
  if (!interruption.signal.aborted) fail(error);
});
