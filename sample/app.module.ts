import { Module } from '@nestjs/common';
import { ConditionalModule, ConfigModule, ConfigService } from '@nestjs/config';
import { TerminusModule } from '@nestjs/terminus';
import { TypeOrmModule } from '@nestjs/typeorm';
import { optionsFromConfig, postgresStore, SnowflakeModule } from 'nestjs-snowflake-id';
import { SnowflakeHealthIndicator } from 'nestjs-snowflake-id/terminus';
import { SnowflakeTypeOrmModule } from 'nestjs-snowflake-id/typeorm';
import { DataSource } from 'typeorm';
import { connectAndMigrate, databaseOptions } from './database/data-source.js';
import { HealthController } from './health.controller.js';
import { OrdersModule } from './orders/orders.module.js';
import { hasLastingSecret, PublicOrdersModule } from './public/public-orders.module.js';
import { hasTimestamp, ReportsModule } from './reports/reports.module.js';

@Module({
  imports: [
    ConfigModule.forRoot({ isGlobal: true }),
    TypeOrmModule.forRootAsync({
      inject: [ConfigService],
      useFactory: databaseOptions,
      dataSourceFactory: connectAndMigrate,
    }),
    // Keep this after TypeOrmModule. It then shuts down first, and can still use the pool to
    // release its node.
    SnowflakeModule.forRootAsync({
      inject: [ConfigService, DataSource],
      // Without SNOWFLAKE_STORE_URL, the orders' database is also the store.
      useFactory: (config: ConfigService, dataSource: DataSource) =>
        optionsFromConfig(config, {
          store: config.get('SNOWFLAKE_STORE_URL') ? undefined : postgresStore(dataSource),
          // The embedded database starts empty each time, so nothing was wiped and no fence is needed.
          lease:
            config.get('DATABASE_URL') || config.get('SNOWFLAKE_STORE_URL') ? {} : { fence: 'on' },
        }),
    }),
    SnowflakeTypeOrmModule.register(),
    TerminusModule,
    OrdersModule,
    ConditionalModule.registerWhen(ReportsModule, hasTimestamp, { debug: false }),
    ConditionalModule.registerWhen(PublicOrdersModule, hasLastingSecret, { debug: false }),
  ],
  controllers: [HealthController],
  providers: [SnowflakeHealthIndicator],
})
export class AppModule {}
