// `provider = "keyflake"` in a Prisma schema. Prisma starts the command, and speaks JSON-RPC: requests on standard
// input, and replies on standard error.
import { createInterface } from 'node:readline';
import { reasonOf } from '../../src/errors.js';
import type { GeneratorOptions } from './dmmf.js';
import { generate } from './generate.js';

export const isCalledByPrisma = () =>
  process.env.PRISMA_GENERATOR_INVOCATION === 'true' && process.argv.length === 2;

export async function servePrisma(): Promise<void> {
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, method, params } = JSON.parse(line) as {
      id: number;
      method: string;
      params: GeneratorOptions;
    };
    process.stderr.write(`${JSON.stringify({ jsonrpc: '2.0', id, ...replyTo(method, params) })}\n`);
  }
}

function replyTo(method: string, params: GeneratorOptions): object {
  if (method === 'getManifest')
    return { result: { manifest: { prettyName: 'keyflake', defaultOutput: '.' } } };
  try {
    generate(params);
    return { result: null };
  } catch (error) {
    return { error: { code: -32000, message: `keyflake: ${reasonOf(error)}.`, data: {} } };
  }
}
