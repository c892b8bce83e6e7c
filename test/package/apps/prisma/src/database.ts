import { PrismaPg } from '@prisma/adapter-pg';
import { SnowflakeService, type AnyLayout, type SnowflakeGenerator } from 'nestjs-snowflake-id';
import { withSnowflakeIds } from 'nestjs-snowflake-id/prisma';
import { PrismaClient } from './generated/client.js';

export function createDatabase(snowflake: SnowflakeService | SnowflakeGenerator<AnyLayout>) {
  const adapter = new PrismaPg({ connectionString: process.env.DATABASE_URL });
  return withSnowflakeIds(new PrismaClient({ adapter }), snowflake, {
    order: { id: 'generated' },
    line: { id: 'generated', orderId: 'reference' },
  });
}

export type Database = ReturnType<typeof createDatabase>;

export const databaseProvider = {
  provide: 'DATABASE',
  inject: [SnowflakeService],
  useFactory: createDatabase,
};
