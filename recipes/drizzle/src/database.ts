import type { Provider } from '@nestjs/common';
import { drizzle } from 'drizzle-orm/node-postgres';
import { SnowflakeService } from 'nestjs-snowflake-id';
import * as schema from './schema.js';
import { useSnowflake } from './snowflake-column.js';

function createDatabase(snowflake: SnowflakeService) {
  useSnowflake(snowflake);
  return drizzle({ connection: { connectionString: process.env.DATABASE_URL }, schema });
}

export type Database = ReturnType<typeof createDatabase>;

export const databaseProvider: Provider = {
  provide: 'DATABASE',
  inject: [SnowflakeService],
  useFactory: createDatabase,
};
