import { Module } from '@nestjs/common';
import { ConfigModule, ConfigService } from '@nestjs/config';
import { TypeOrmModule } from '@nestjs/typeorm';
import { optionsFromConfig, SnowflakeModule } from 'nestjs-snowflake-id';
import { SnowflakeTypeOrmModule } from 'nestjs-snowflake-id/typeorm';
import { Order } from './order.entity.js';
import { OrdersController } from './orders.controller.js';

@Module({
  imports: [
    ConfigModule.forRoot({ isGlobal: true }),
    SnowflakeModule.forRootAsync({ inject: [ConfigService], useFactory: optionsFromConfig }),
    TypeOrmModule.forRootAsync({
      useFactory: () => ({
        type: 'postgres',
        url: process.env.DATABASE_URL,
        autoLoadEntities: true,
      }),
    }),
    SnowflakeTypeOrmModule.register(),
    TypeOrmModule.forFeature([Order]),
  ],
  controllers: [OrdersController],
})
export class AppModule {}
