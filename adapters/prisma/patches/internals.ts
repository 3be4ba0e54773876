// The types of Prisma's private parts, and the ways to read them. `checkParts` has seen that they are there.

import type { MariadbPool, PgliteDatabase, PostgresPool } from '../../stores/index.js';
import { PATCHES } from './table.js';

export interface DataModel {
  dbName?: string;
  fields: { name: string; kind: string; type: string; dbName?: string; relationName?: string }[];
}

export interface RawClient {
  $extends(extension: object): RawClient;
  $connect(): Promise<void>;
  $disconnect(): Promise<void>;
  $transaction(...args: unknown[]): Promise<unknown>;
  $queryRawUnsafe(sql: string, ...values: unknown[]): Promise<Data[]>;
  /** From the read-replicas extension. */
  $primary?(): RawClient;
  _originalClient: RawClient;
  _requestHandler: object;
  _engine: object;
  _clientVersion: string;
  _previewFeatures?: string[];
  _runtimeDataModel: { models: Record<string, DataModel> };
  _engineConfig: { activeProvider?: string; adapter?: DriverAdapter; inlineSchema: string };
  _createPrismaPromise(run: (transaction: unknown) => Promise<unknown>): PromiseLike<unknown>;
  _createItxClient(transaction: object): RawClient;
}

export type Data = Record<string, unknown>;

export interface Call {
  model: string;
  operation: string;
  args: Data;
  query(args: Data): Promise<unknown>;
  __internalParams?: { transaction?: { kind: string; id: string } };
}

/** A call as the client hands it to its engine. */
export interface EngineCall {
  /** Undefined for raw SQL. */
  modelName?: string;
  action: string;
  query: EngineQuery;
}

export interface EngineQuery {
  arguments?: Data;
  selection: Data;
}

/** In a batch, an error stands in the place of a reply. */
export interface EngineReply {
  data?: Data;
}

export function checkParts(client: RawClient): void {
  PATCHES.check({
    PrismaClient: client,
    EngineConfig: client._engineConfig,
    RequestHandler: client._requestHandler,
    Engine: client._engine,
  });
}

/** What every extension of a client sends its calls through. */
export const engineOf = (client: RawClient) => ({ handler: client._requestHandler, engine: client._engine });

export const isInBatch = (call: Call) => call.__internalParams?.transaction?.kind === 'batch';

/** The driver adapter that the client was given. */
export interface DriverAdapter {
  readonly adapterName: string;
  readonly provider: string;
  connect(): Promise<{ dispose(): Promise<void> }>;
}

export function partsOf(client: RawClient) {
  const config = client._engineConfig;
  return {
    models: client._runtimeDataModel.models,
    schemaText: config.inlineSchema,
    provider: config.activeProvider,
    defaultSchema: postgresSchemaOf(config.adapter),
    hasOneConnection: config.adapter?.adapterName === '@prisma/adapter-better-sqlite3',
    /** What all extensions of the client have in common. */
    base: client._originalClient,
  };
}

export function releaseOf(client: RawClient) {
  return {
    version: client._clientVersion,
    previewFeatures: client._previewFeatures ?? [],
  };
}

export const baseOf = (client: object) => (client as RawClient)._originalClient;

/** The call's interactive transaction, if it has one, and a way to a client inside it. */
export function transactionOf(client: RawClient, call: Call) {
  const transaction = call.__internalParams?.transaction;
  if (transaction?.kind !== 'itx') return undefined;
  const inside = () => client._createItxClient(transaction);
  return { transaction, inside };
}

/** Stands for a call on the client of an interactive transaction. */
export async function callInside(client: RawClient): Promise<Call> {
  const found = client._createPrismaPromise(async (transaction) => ({ __internalParams: { transaction } }));
  return (await found) as Call;
}

export function postgresSchemaOf(adapter: DriverAdapter | undefined): string | undefined {
  return (adapter as { options?: { schema?: string } } | undefined)?.options?.schema;
}

export function externalPoolOf(adapter: DriverAdapter): PostgresPool | undefined {
  return (adapter as { externalPool?: PostgresPool | null }).externalPool ?? undefined;
}

export function poolOf<Pool extends PostgresPool | MariadbPool>(connected: object): Pool {
  return PATCHES.require(
    (connected as { underlyingDriver?(): Pool }).underlyingDriver?.(),
    'DriverAdapter.underlyingDriver',
  );
}

export function clientOf<Client>(connected: object): Client {
  return PATCHES.require((connected as { client?: Client }).client, 'DriverAdapter.client');
}

/** Several packages adapt PGlite, and each keeps it here. */
export function pgliteOf(adapter: DriverAdapter): PgliteDatabase | undefined {
  const { client } = adapter as { client?: Partial<PgliteDatabase> };
  return client?.waitReady && (client as PgliteDatabase);
}
