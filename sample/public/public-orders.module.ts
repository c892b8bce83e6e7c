import { randomBytes } from 'node:crypto';
import { Module } from '@nestjs/common';
import { ConfigService } from '@nestjs/config';
import { PublicIdModule } from 'nestjs-snowflake-id';
import { OrdersModule } from '../orders/orders.module.js';
import { OrderId } from './public-order.js';
import { PublicOrdersController } from './public-orders.controller.js';

/**
 * A secret must last as long as the rows. Orders in memory end with the process, so one made at
 * start-up will do. Orders in a database need PUBLIC_ID_KEYS, or each restart would break every link.
 */
export function hasLastingSecret(env: NodeJS.ProcessEnv): boolean {
  return Boolean(env.PUBLIC_ID_KEYS) || !env.DATABASE_URL;
}

@Module({
  imports: [
    PublicIdModule.forRootAsync({
      ids: [OrderId],
      inject: [ConfigService],
      useFactory: (config: ConfigService) => ({
        // In a service of your own, write config.getOrThrow('PUBLIC_ID_KEYS').
        keys: config.get<string>('PUBLIC_ID_KEYS') || randomBytes(32).toString('base64url'),
      }),
    }),
    OrdersModule,
  ],
  controllers: [PublicOrdersController],
})
export class PublicOrdersModule {}
