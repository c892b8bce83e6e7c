import type { EventArgs } from '@mikro-orm/core';
import { MikroOrmModule } from '@mikro-orm/nestjs';
import { PostgreSqlDriver } from '@mikro-orm/postgresql';
import { SnowflakeService } from 'nestjs-snowflake-id';
import { Country, Order, SnowflakeEntity } from './entities.js';

export const databaseModule = MikroOrmModule.forRootAsync({
  driver: PostgreSqlDriver,
  inject: [SnowflakeService],
  useFactory: (snowflake: SnowflakeService) => ({
    driver: PostgreSqlDriver,
    clientUrl: process.env.DATABASE_URL,
    entities: [Country, Order],
    subscribers: [
      {
        beforeCreate({ entity }: EventArgs<object>) {
          if (entity instanceof SnowflakeEntity) snowflake.assignIds(entity);
        },
      },
    ],
  }),
});
