export { SnowflakeHealthIndicator, type SnowflakeHealthOptions } from './snowflake.health.js';
