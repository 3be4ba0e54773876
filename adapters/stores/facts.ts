// What the kit knows of our own stores beyond `KeyStore`, such as whether two reach the same tables.
import { createHash } from 'node:crypto';
import { processWide } from '../../src/process-wide.js';
import { callStore, type StoreLink } from '../../src/store/call-store.js';
import type { KeyStore, StoreCall } from '../../src/store/key-store.js';

/** What the kit may know of one of our stores. Kept apart, so that a user's wrapper does not inherit it. */
export interface StoreFacts {
  /** Equal for stores that are certain to reach the same tables in the same way. */
  fingerprint: string;
  /** Whether its connection was seen to go through a pooler, where the user's transactions can crowd it out. */
  isPooled?(): boolean;
  /** Runs CREATE TABLE on the store's own connection, where it commits no transaction of the user's. */
  makeTable?(ddl: string, call: StoreCall): Promise<unknown>;
  locate?(call: StoreCall): Promise<StoreLocation>;
}

/** Where in its database a SQL store has turned out to be. */
export interface StoreLocation {
  /** PostgreSQL only. */
  schema?: string;
  /** Whether a counter's name begins with its table's schema, so that tenants count apart. */
  countsBySchema: boolean;
  /** As in `StoreFacts`, and also equal for clients with different schemas that have found one store. */
  fingerprint: string;
  /** The other schemas, or MySQL databases, in which this account can see a store. */
  otherStores(call: StoreCall): Promise<string[]>;
}

/** Undefined for a store that is not one of our SQL stores. Only the first call asks the database. */
export async function locationOf(link: StoreLink): Promise<StoreLocation | undefined> {
  const { locate } = factsOf(link.store);
  return locate && callStore(link, locate);
}

const registry = () =>
  processWide('store-facts', () => ({
    facts: new WeakMap<KeyStore, StoreFacts>(),
    serials: new WeakMap<object, number>(),
    count: 0,
  }));

export function withFacts(store: KeyStore, facts: StoreFacts): KeyStore {
  registry().facts.set(store, facts);
  return store;
}

export function factsOf(store: KeyStore): StoreFacts {
  return registry().facts.get(store) ?? { fingerprint: `store ${serialOf(store)}` };
}

/** Plain data counts by its content; a function or an instance, which could lead anywhere, by its identity. */
export function fingerprint(...settings: unknown[]): string {
  return createHash('sha256').update(describe(settings, 0)).digest('base64url');
}

function describe(value: unknown, depth: number): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (value === null || (typeof value !== 'object' && typeof value !== 'function')) return String(value);
  if (value instanceof Uint8Array) return Buffer.from(value).toString('hex');
  const isPlain = Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value));
  if (!isPlain || depth > 8) return `#${serialOf(value)}`;
  return `{${Object.entries(value).map(([name, each]) => `${JSON.stringify(name)}:${describe(each, depth + 1)}`)}}`;
}

function serialOf(object: object): number {
  const known = registry();
  const serial = known.serials.get(object) ?? ++known.count;
  known.serials.set(object, serial);
  return serial;
}
