import { SequelizeModule } from '@nestjs/sequelize';
import { SnowflakeService } from 'nestjs-snowflake-id';
import { Country, Order, SnowflakeModel } from './models.js';

export const databaseModule = SequelizeModule.forRootAsync({
  inject: [SnowflakeService],
  useFactory(snowflake: SnowflakeService) {
    function fill(row: object): void {
      if (row instanceof SnowflakeModel && row.isNewRecord) snowflake.assignIds(row);
    }
    return {
      dialect: 'postgres',
      uri: process.env.DATABASE_URL,
      models: [Country, Order],
      hooks: { beforeValidate: fill, beforeBulkCreate: (rows) => rows.forEach(fill) },
    };
  },
});
