// All that keyflake patches in Mongoose. Middleware would not do: a call can switch it off, and a subdocument's plugin
// cannot add any to its parent. The driver's patches are in documents/patches.
import mongoose from 'mongoose';
import { PatchTable } from '../../patching/patch-table.js';

export const PATCHES = new PatchTable('Mongoose 8.10 or later', [
  { owner: 'Document', parts: ['save'], reason: 'A default cannot wait for a lease or a ticket.' },
  {
    owner: 'Model',
    parts: ['insertMany', 'bulkSave'],
    reason: 'A default cannot wait for a lease or a ticket.',
  },
  {
    owner: 'Model',
    parts: ['init', 'discriminator'],
    reason: 'They tell of a model, whose lease is then taken before its first document.',
  },
  {
    owner: 'Model',
    parts: ['recompileSchema'],
    reason: 'A schema with `_id: false` gets its key when it becomes a model.',
    isUnchanged: true,
  },
  { owner: 'Query', parts: ['exec', 'cursor'], reason: 'A lean query reads a 64-bit key as a bigint.' },
  {
    owner: 'SchemaType',
    parts: ['cast', 'castForQuery'],
    reason: 'BigInt and UUID references work as ObjectId references do.',
  },
  { owner: 'SchemaType', parts: ['_castRef'], reason: 'It makes a populated document.', isUnchanged: true },
  {
    owner: 'SchemaTypeClass',
    parts: ['_isRef'],
    reason: 'It recognises a populated document.',
    isUnchanged: true,
  },
]);

export const OWNERS = {
  Document: mongoose.Model.prototype,
  Model: mongoose.Model,
  Query: mongoose.Query.prototype,
  SchemaType: mongoose.SchemaType.prototype,
  SchemaTypeClass: mongoose.SchemaType,
};
