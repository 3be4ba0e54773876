// Hooks below all extensions, on a client that was generated with public types. Every extension sees only public ids.

import { invalidOption, KeyflakeError, releaseWide, scrubError } from '../../kit/index.js';
import { checkParts, type EngineCall, type EngineReply, engineOf, type RawClient } from './internals.js';
import { PATCHES } from './table.js';

export interface Converter {
  /** `sent` takes the public id of each key in the call. */
  toStored(call: EngineCall, sent: Map<unknown, string>): EngineCall;
  toPublic(call: EngineCall, reply: EngineReply): void;
}

/** The extension fills in the converter. */
interface Guard {
  stamp: string;
  converter?: Converter;
}

const guards = releaseWide('prisma-guards', () => new WeakMap<object, Guard>());

export const guardOf = (client: RawClient) => guards.get(engineOf(client).handler);

/** Generated code calls this. The client then refuses every call on a model until it has the extension. */
export function guardClient<Client extends new (...args: never[]) => object>(
  PrismaClient: Client,
  stamp: string,
): Client {
  if (!PrismaClient?.prototype)
    throw invalidOption('The client', PrismaClient, 'the class that "prisma generate" makes');
  return class extends (PrismaClient as unknown as new (options: unknown) => RawClient) {
    constructor(options: unknown) {
      super(options);
      hook(this, { stamp });
    }
  } as unknown as Client;
}

function hook(client: RawClient, guard: Guard): void {
  checkParts(client);
  const { handler, engine } = engineOf(client);
  guards.set(handler, guard);

  // Input is converted before calls are batched, so that one bad id fails only its own call.
  PATCHES.wrap<object, [{ protocolQuery: EngineCall }], Promise<unknown>>(
    handler,
    'RequestHandler.request',
    async (_, [params], send) => {
      if (params.protocolQuery.modelName === undefined) return send(params);
      if (!guard.converter) throw lacksExtension();
      const sent = new Map<unknown, string>();
      const protocolQuery = guard.converter.toStored(params.protocolQuery, sent);
      return send({ ...params, protocolQuery }).catch((error) =>
        Promise.reject(scrubError(error, { publicIds: sent })),
      );
    },
  );

  PATCHES.wrap<object, [EngineCall, unknown], Promise<EngineReply>>(
    engine,
    'Engine.request',
    async (_, args, send) => {
      const reply = await send(...args);
      guard.converter?.toPublic(args[0], reply);
      return reply;
    },
  );

  PATCHES.wrap<object, [EngineCall[], unknown], Promise<EngineReply[]>>(
    engine,
    'Engine.requestBatch',
    async (_, args, send) => {
      const replies = await send(...args);
      for (const [at, reply] of replies.entries())
        guard.converter?.toPublic(args[0][at] as EngineCall, reply);
      return replies;
    },
  );
}

function lacksExtension(): KeyflakeError {
  return new KeyflakeError(
    'NOT_SET_UP',
    'This client was generated with public ids, and would show raw keys. Add .$extends(keyflake({ publicColumns, publicIds: { secret } })), with publicColumns from the generated keyflake.ts.',
  );
}
