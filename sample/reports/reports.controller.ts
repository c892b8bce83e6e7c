import { Controller, Get, Query } from '@nestjs/common';
import { ApiOkResponse, ApiQuery } from '@nestjs/swagger';
import { ParseSnowflakeRangePipe, type IdRange } from 'nestjs-snowflake-id';
import { OrdersService } from '../orders/orders.service.js';

@Controller('reports')
export class ReportsController {
  constructor(private readonly orders: OrdersService) {}

  @Get('orders')
  @ApiQuery({ name: 'from', required: false, description: 'Created at or after, in ISO 8601' })
  @ApiQuery({ name: 'to', required: false, description: 'Created before, in ISO 8601' })
  @ApiOkResponse({ description: 'How many orders the period has' })
  async count(@Query(ParseSnowflakeRangePipe) range: IdRange): Promise<{ count: number }> {
    return { count: await this.orders.count(range) };
  }
}
