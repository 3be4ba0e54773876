import { spawn } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { startRelay } from './relay.js';

export const CLI = resolve('dist/esm/cli/main.js');

/** Matches a KeyflakeError, in `toThrow` or `toEqual`. */
export const typed = (code, message = /./) =>
  expect.objectContaining({ name: 'KeyflakeError', code, message: expect.stringMatching(message) });

export const times = (length, make) => Array.from({ length }, (_, index) => make(index));

export const idsIn = (output) => output.trim().split('\n').map(BigInt);

export function expectAscending(ids) {
  expect(ids.length).toBeGreaterThan(1);
  expect(ids.findIndex((id, index) => index > 0 && !(ids[index - 1] < id))).toBe(-1);
}

export function expectDistinct(ids, count) {
  expect([ids.length, new Set(ids).size]).toEqual([count, count]);
}

/** Freezes Date and leaves timers alone. */
export function setClock(time) {
  vi.useFakeTimers({ toFake: ['Date'] });
  vi.setSystemTime(time);
}

export function recordEvents() {
  const events = [];
  const listener = (event) => events.push(event);
  subscribe('keyflake', listener);
  onTestFinished(() => void unsubscribe('keyflake', listener));
  return events;
}

export function start(command, args, { input = '', ...options } = {}) {
  const child = spawn(command, args, options);
  const output = { stdout: '', stderr: '' };
  for (const name of Object.keys(output)) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  child.stdin.on('error', () => {}).end(input);
  return { child, output, done: once(child, 'close').then(([code]) => ({ code, ...output })) };
}

export const run = (command, args, options) => start(command, args, options).done;

/** The output of a command that has to succeed. */
export async function succeed(command, args, options) {
  const { code, stdout, stderr } = await run(command, args, options);
  expect(code, `${command} ${args.join(' ')}\n${stdout}\n${stderr}`).toBe(0);
  return stdout;
}

/** The arguments of `start` or `succeed` that run a TypeScript file from any folder. */
export const tsx = (file, args, { env = process.env, ...options } = {}) => [
  'node',
  ['--import', resolve('node_modules/tsx/dist/loader.mjs'), resolve(file), ...args],
  { ...options, env: { ...env, TSX_TSCONFIG_PATH: resolve('tsconfig.json') } },
];

export const keyflake = (args, options) => run(process.execPath, [CLI, ...args], options);

export async function faultyLink(url) {
  const relay = await startRelay(url);
  onTestFinished(relay.stop);
  return relay;
}

/** The texts of keyflake's process warnings, which are kept off the console. */
export function recordWarnings() {
  const warnings = [];
  vi.spyOn(process, 'emitWarning').mockImplementation(
    (text, type) => type === 'KeyflakeWarning' && warnings.push(text),
  );
  return warnings;
}
