import type { Provider } from '@nestjs/common';
import { PrismaPg } from '@prisma/adapter-pg';
import { SnowflakeService } from 'nestjs-snowflake-id';
import { PrismaClient } from './generated/client.js';

function createDatabase(snowflake: SnowflakeService) {
  const adapter = new PrismaPg({ connectionString: process.env.DATABASE_URL });
  const withId = <Row extends { id?: bigint | number }>(row: Row): Row => ({
    ...row,
    id: row.id ?? snowflake.nextBigInt(),
  });

  return new PrismaClient({ adapter }).$extends({
    query: {
      order: {
        create: ({ args, query }) => query({ ...args, data: withId(args.data) }),
        upsert: ({ args, query }) => query({ ...args, create: withId(args.create) }),
        createMany: ({ args, query }) => query({ ...args, data: [args.data].flat().map(withId) }),
        createManyAndReturn: ({ args, query }) =>
          query({ ...args, data: [args.data].flat().map(withId) }),
      },
    },
    // Prisma reads a BigInt as a bigint, which JSON cannot hold.
    result: { order: { id: { needs: { id: true }, compute: ({ id }) => String(id) } } },
  });
}

export type Database = ReturnType<typeof createDatabase>;

export const databaseProvider: Provider = {
  provide: 'DATABASE',
  inject: [SnowflakeService],
  useFactory: createDatabase,
};
