export * from './core.js';
export * from './nest/index.js';
export {
  snowflakeOpenApi,
  type SnowflakeOpenApiOptions,
} from './nest/schema/snowflake-open-api.js';
export { snowflakeSchema, type SnowflakeSchema } from './nest/schema/snowflake-schema.js';
