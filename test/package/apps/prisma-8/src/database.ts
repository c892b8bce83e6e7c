import postgres from '@prisma/orm-postgres/runtime';
import { contractFromJson } from '@prisma/orm-postgres/static';
import { SnowflakeService, type AnyLayout, type SnowflakeGenerator } from 'nestjs-snowflake-id';
import { withSnowflakeIds } from 'nestjs-snowflake-id/prisma-8';
import type { Contract } from './contract.js';
import contractJson from './contract.json' with { type: 'json' };

export function createDatabase(snowflake: SnowflakeService | SnowflakeGenerator<AnyLayout>) {
  const contract = contractFromJson<Contract>(contractJson);
  return postgres(withSnowflakeIds({ contract, url: process.env.DATABASE_URL }, snowflake));
}

export type Database = ReturnType<typeof createDatabase>;

export const databaseProvider = {
  provide: 'DATABASE',
  inject: [SnowflakeService],
  useFactory: createDatabase,
};
