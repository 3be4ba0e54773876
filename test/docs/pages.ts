// Runs a page of the manual whose code blocks are the files of one program, from the packed package.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect } from 'vitest';
import { succeed } from '../support/helpers.js';

export const SECRET = Buffer.from(crypto.getRandomValues(new Uint8Array(32))).toString('base64');

/** Writes the page's files into `cwd`, and gives those that print something, with what they print. */
export function writePage(page, cwd) {
  const files = [...readFileSync(page, 'utf8').matchAll(/```(?:ts|prisma)\n\/\/ (\S+)\n(.*?)```/gs)];
  for (const [, name, code] of files) writeFileSync(join(cwd, name), code);
  const compilerOptions = {
    strict: true,
    module: 'nodenext',
    target: 'es2023',
    types: ['node'],
    skipLibCheck: true,
    noEmit: true,
  };
  writeFileSync(join(cwd, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  return files.flatMap(([, name, code]) =>
    code.includes('// →') ? [[name, /\/\/ → (.*)/.exec(code)[1]]] : [],
  );
}

export async function packInto(cwd) {
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }');
  const name = await succeed('npm', ['pack', '--silent', '--ignore-scripts', '--pack-destination', cwd]);
  return join(cwd, name.trim().split('\n').at(-1));
}

export async function expectPrograms(programs, node, options) {
  await succeed(resolve('node_modules/.bin/tsc'), ['-p', '.'], options);
  expect(programs).toHaveLength(4);
  for (const [name, wanted] of programs) {
    const printed = await succeed(node, [resolve('node_modules/tsx/dist/cli.mjs'), name], options);
    expect(printed.trim(), name).toBe(wanted);
  }
}
