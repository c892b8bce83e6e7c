import { Module } from '@nestjs/common';
import { OrdersController } from './orders.controller.js';
import { ConfigModule, ConfigService } from '@nestjs/config';
import { optionsFromConfig, SnowflakeModule } from 'nestjs-snowflake-id';

@Module({
  imports: [
    ConfigModule.forRoot({ isGlobal: true }),
    SnowflakeModule.forRootAsync({ inject: [ConfigService], useFactory: optionsFromConfig }),
  ],
  controllers: [OrdersController],
})
export class AppModule {}
