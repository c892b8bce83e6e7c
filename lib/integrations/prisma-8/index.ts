export type { CodecTypes } from './codec.js';
export { snowflakeControl } from './extension.js';
export { withSnowflakeIds } from './with-snowflake-ids.js';
