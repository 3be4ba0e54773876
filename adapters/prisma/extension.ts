// `keyflake` and `keysOf` for Prisma 6 and 7.
import { checkKeyOptions, invalidOption, KeyflakeError, onceFor } from '../kit/index.js';
import { clientKeys } from './host.js';
import { type Call, callInside, checkParts, partsOf, type RawClient } from './patches/internals.js';
import { PATCHES } from './patches/table.js';
import type { Extension, KeyflakeOptions, PrismaKeys } from './types.js';

type ClientKeys = ReturnType<typeof clientKeys>;

/**
 * A client extension that gives each new row its keys, and shows public keys as their public ids.
 *
 * @example
 * const db = new PrismaClient({ adapter }).$extends(keyflake({ adapter, models: { Order: 'snowflake' } }));
 */
export function keyflake<Client>(options: KeyflakeOptions<NoInfer<Client>>): Extension<Client> {
  if ('contract' in Object(options)) throw isPrisma8();
  checkKeyOptions(options, 'keyflake()', ['adapter', 'models', 'publicColumns']);
  if (options?.models === undefined ? !options?.publicColumns : Object(options.models) !== options.models)
    throw invalidOption('models', options?.models, 'an object such as { Order: "snowflake" }');
  const extension = (client: RawClient) => {
    if (typeof client !== 'object' || client === null)
      throw invalidOption('The client', client, 'a Prisma client');
    if ('orm' in client && 'contract' in client) throw isPrisma8();
    checkParts(client);
    const keyed = clientKeys(client, options as KeyflakeOptions);
    closeWith(partsOf(client).base, keyed.keys.close);
    return extend(keyed.client, keyed);
  };
  return extension as Extension<Client>;
}

/** The keys of a client that has the extension. */
export function keysOf<Client>(client: Client): PrismaKeys<Client> {
  const keys = (client as { $keyflake?(): unknown } | undefined)?.$keyflake?.();
  if (keys) return keys as PrismaKeys<Client>;
  if ('orm' in Object(client)) throw isPrisma8();
  throw invalidOption('The client', client, 'the result of $extends(keyflake({ … }))');
}

function isPrisma8(): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    'This is Prisma 8, which has no $extends. Import withKeys and keysOf from "keyflake/prisma8".',
  );
}

function extend(client: RawClient, keyed: ClientKeys): RawClient {
  const { keys, run } = keyed;
  const methods: Record<string, unknown> = {
    $keyflake(this: RawClient) {
      if ('$connect' in this) return keys.handle;
      const next = async (...args: Parameters<typeof keys.handle.next>) =>
        keys.handleOn(await callInside(this)).next(...args);
      return { ...keys.handle, next };
    },
    async $transaction(this: RawClient, ...args: unknown[]) {
      // A client without $connect is already in a transaction.
      if ('$connect' in this) await keys.beforeTransaction();
      return client.$transaction.apply(this, args);
    },
  };
  const { $primary } = client;
  if (typeof $primary === 'function') {
    // The read-replicas extension returns the client as it was before any later extension.
    methods.$primary = function (this: RawClient) {
      const primary = $primary.call(this);
      return '$keyflake' in primary ? primary : onceFor(keys, 'prisma-primary', () => extend(primary, keyed));
    };
  }
  const $allOperations = async (call: Call) => run(call);
  return client.$extends({ name: 'keyflake', query: { $allModels: { $allOperations } }, client: methods });
}

/** Every extension of a client ends in its `$disconnect`. */
function closeWith(base: RawClient, close: () => Promise<void>): void {
  onceFor(base, 'prisma-disconnect', () =>
    PATCHES.wrap<RawClient>(base, 'PrismaClient.$disconnect', async (_, args, disconnect) => {
      await close();
      return disconnect(...args);
    }),
  );
}
