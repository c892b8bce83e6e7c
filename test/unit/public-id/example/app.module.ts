import { ClassSerializerInterceptor, Module, ValidationPipe } from '@nestjs/common';
import { ConfigModule, ConfigService } from '@nestjs/config';
import { APP_INTERCEPTOR, APP_PIPE } from '@nestjs/core';
import { PublicIdModule, SnowflakeModule } from 'nestjs-snowflake-id';
import { OrderId, UserId } from './ids.js';
import { OrdersController } from './orders.controller.js';
import { OrdersService } from './orders.service.js';

@Module({
  imports: [
    SnowflakeModule.forRoot({ node: 1 }),
    PublicIdModule.forRootAsync({
      ids: [OrderId, UserId],
      imports: [ConfigModule],
      inject: [ConfigService],
      useFactory: (config: ConfigService) => ({ keys: config.getOrThrow('PUBLIC_ID_KEYS') }),
    }),
  ],
  controllers: [OrdersController],
  providers: [
    OrdersService,
    { provide: APP_PIPE, useValue: new ValidationPipe({ transform: true }) },
    { provide: APP_INTERCEPTOR, useClass: ClassSerializerInterceptor },
  ],
})
export class AppModule {}
