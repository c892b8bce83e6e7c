import { defineConfig } from '@prisma/orm-postgres/config';
import { snowflakeControl } from 'nestjs-snowflake-id/prisma-8';
import { definePrismaConfig } from '@prisma/cli-engine';

export default definePrismaConfig({
  orm: defineConfig({
    contract: './src/contract.prisma',
    db: { connection: process.env.DATABASE_URL },
    extensions: [snowflakeControl],
  }),
});
