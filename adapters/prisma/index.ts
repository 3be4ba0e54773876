export { bigIntReplacer } from '../shared/json.js';
export { type KeyflakeOptions, keyflake } from './extension.js';
