import { Module } from '@nestjs/common';
import { OrdersModule } from '../orders/orders.module.js';
import { ReportsController } from './reports.controller.js';

/** Every preset has one. A list of fields may not, and then the range pipe refuses to start. */
export function hasTimestamp({ SNOWFLAKE_LAYOUT: layout = '' }: NodeJS.ProcessEnv): boolean {
  return !layout.includes(':') || /\btimestamp\s*:/i.test(layout);
}

@Module({ imports: [OrdersModule], controllers: [ReportsController] })
export class ReportsModule {}
