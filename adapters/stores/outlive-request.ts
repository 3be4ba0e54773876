// Keeps background work alive on Cloudflare Workers.

/** Workers cancel what is under way when a request ends, and later requests would wait for it for ever. Elsewhere this does nothing. */
export function outliveRequest<T>(work: Promise<T>): Promise<T> {
  const workers = process.getBuiltinModule?.('cloudflare:workers') as
    | { waitUntil?(work: Promise<unknown>): void }
    | undefined;
  workers?.waitUntil?.(work.catch(() => {}));
  return work;
}
