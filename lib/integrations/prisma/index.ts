export type {
  PrismaIdFields,
  SnowflakePrismaClient,
  SnowflakePrismaTypeMap,
} from './client-types.js';
export { withSnowflakeIds } from './with-snowflake-ids.js';
export type { SnowflakePrismaRawQuery } from './raw-types.js';
