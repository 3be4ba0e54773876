// The exports of keyflake/prisma8.
export { bigIntReplacer, type KeyChoice, type KeysStatus, type PublicId } from '../kit/index.js';
export { type CodecTypes, keyflakeContract } from './declare/control.js';
export { keysOf, type Prisma8KeyOptions, type Prisma8Keys, withKeys } from './with-keys.js';
