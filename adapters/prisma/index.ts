export { bigIntReplacer } from '../kit/json.js';
export { type KeyflakeOptions, keyflake } from './extension.js';
