export { IsSnowflakeId, type IsSnowflakeIdOptions } from './is-snowflake-id.decorator.js';
