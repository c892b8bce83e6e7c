export { IsSnowflakeId, type IsSnowflakeIdOptions } from './is-snowflake-id.decorator.js';
export { ExposePublicId, IsPublicId } from './public-id.decorators.js';
