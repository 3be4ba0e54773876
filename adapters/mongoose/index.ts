export { type KeyflakePluginOptions, keyflake } from './plugin.js';
