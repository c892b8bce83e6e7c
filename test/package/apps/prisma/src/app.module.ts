import { Module } from '@nestjs/common';
import { SnowflakeModule } from 'nestjs-snowflake-id';
import { databaseProvider } from './database.js';
import { OrdersController } from './orders.controller.js';
import { OrdersService } from './orders.service.js';

@Module({
  imports: [SnowflakeModule.forRoot({ node: 7 })],
  controllers: [OrdersController],
  providers: [databaseProvider, OrdersService],
})
export class AppModule {}
