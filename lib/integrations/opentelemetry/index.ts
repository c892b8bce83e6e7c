export { observeSnowflake, type ObserveSnowflakeOptions } from './observe-snowflake.js';
