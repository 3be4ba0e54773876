export { bigIntReplacer, type KeyChoice, type KeysStatus, type PublicId } from '../kit/index.js';
export { type CodecTypes, keyflakeContract } from './control.js';
export { keysOf, type Prisma8KeyOptions, type Prisma8Keys, withKeys } from './with-keys.js';
