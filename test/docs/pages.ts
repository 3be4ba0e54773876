// Runs a page of the manual whose code blocks are the files of one program.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect } from 'vitest';
import { succeed } from '../support/helpers.js';

export const SECRET = Buffer.from(crypto.getRandomValues(new Uint8Array(32))).toString('base64');

/** The fenced blocks of a page. A block is a file if its first line is a comment with that file's name. */
export function blocksOf(page) {
  return [...readFileSync(page, 'utf8').matchAll(/```(\w+)\n(.*?)```/gs)].map(([, language, code]) => ({
    language,
    code,
    file: /^\/\/ (\S+\.\w+)\n/.exec(code)?.[1],
  }));
}

export function writeTsconfig(cwd) {
  const compilerOptions = {
    strict: true,
    module: 'nodenext',
    target: 'es2023',
    types: ['node'],
    experimentalDecorators: true,
    useDefineForClassFields: false,
    skipLibCheck: true,
    noEmit: true,
  };
  writeFileSync(join(cwd, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
}

/** Writes the page's files into `cwd`, and gives those that print something, with what they print. */
export function writePage(page, cwd) {
  const files = blocksOf(page).filter(({ file }) => file);
  for (const { file, code } of files) writeFileSync(join(cwd, file), code.slice(code.indexOf('\n') + 1));
  writeTsconfig(cwd);
  return files.flatMap(({ file, code }) =>
    code.includes('// →') ? [[file, /\/\/ → (.*)/.exec(code)[1]]] : [],
  );
}

export async function packInto(cwd) {
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }');
  const name = await succeed('npm', ['pack', '--silent', '--ignore-scripts', '--pack-destination', cwd]);
  return join(cwd, name.trim().split('\n').at(-1));
}

export const expectToCompile = (options) => succeed(resolve('node_modules/.bin/tsc'), ['-p', '.'], options);

export async function expectPrograms(programs, node, options) {
  await expectToCompile(options);
  expect(programs.length).toBeGreaterThan(1);
  for (const [name, wanted] of programs) {
    const printed = await succeed(node, [resolve('node_modules/tsx/dist/cli.mjs'), name], options);
    expect(printed.trim(), name).toBe(wanted);
  }
}
