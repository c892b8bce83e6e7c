import { Module } from '@nestjs/common';
import { ConfigModule, ConfigService } from '@nestjs/config';
import { optionsFromConfig, SnowflakeModule } from 'nestjs-snowflake-id';
import { databaseProvider } from './database.js';
import { OrdersController } from './orders.controller.js';
import { OrdersService } from './orders.service.js';

@Module({
  imports: [
    ConfigModule.forRoot({ isGlobal: true }),
    SnowflakeModule.forRootAsync({ inject: [ConfigService], useFactory: optionsFromConfig }),
  ],
  controllers: [OrdersController],
  providers: [databaseProvider, OrdersService],
})
export class AppModule {}
