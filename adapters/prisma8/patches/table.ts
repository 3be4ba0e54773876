// keyflake uses only Prisma 8's public interfaces. This is the one private part of its driver that it uses.
import { PatchTable } from '../../patching/patch-table.js';

export const PATCHES = new PatchTable('pg 8', [
  {
    owner: 'Client',
    parts: ['connection'],
    reason:
      "Errors quote raw keys, and Prisma's middleware sees none. They are scrubbed as pg receives them.",
    isUnchanged: true,
  },
]);
