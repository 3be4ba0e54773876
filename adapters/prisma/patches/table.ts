// All that keyflake patches in Prisma 6 and 7, and the private parts of a client that it reads.
import { PatchTable } from '../../patching/patch-table.js';

export const PATCHES = new PatchTable('Prisma 6.16 to 7.x, with a driver adapter', [
  {
    owner: 'PrismaClient',
    parts: ['_runtimeDataModel', '_engineConfig', '_clientVersion'],
    reason: 'An extension is told nothing of the schema, the adapter or the version.',
    isUnchanged: true,
  },
  {
    owner: 'PrismaClient',
    parts: ['_originalClient', '_requestHandler', '_engine'],
    reason: "All of a client's extensions share them.",
    isUnchanged: true,
  },
  {
    owner: 'PrismaClient',
    parts: ['_createItxClient', '_createPrismaPromise'],
    reason: "An extension has no way into its call's transaction.",
    upstream: 'prisma/orm#20678',
    isUnchanged: true,
  },
  { owner: 'PrismaClient', parts: ['$disconnect'], reason: 'The lease is given back first.' },
  {
    owner: 'EngineConfig',
    parts: ['inlineSchema'],
    reason: "Only the schema's text has ids, defaults and native types.",
    isUnchanged: true,
  },
  { owner: 'RequestHandler', parts: ['request'], reason: 'Public ids become keys below every extension.' },
  {
    owner: 'Engine',
    parts: ['request', 'requestBatch'],
    reason: 'Keys become public ids below every extension.',
  },
  {
    owner: 'DriverAdapter',
    parts: ['underlyingDriver', 'client'],
    reason: 'The store connects as the adapter does.',
    isUnchanged: true,
    isCheckedAtUse: true,
  },
]);
