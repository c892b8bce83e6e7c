export * from './core.js';
export * from './nest/index.js';
export { snowflakeOpenApi, type SnowflakeOpenApiOptions } from './layout/snowflake-open-api.js';
