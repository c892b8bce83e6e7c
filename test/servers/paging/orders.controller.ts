import { Controller, Get, Query } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { ParseSnowflakePipe, ParseSnowflakeRangePipe, type IdRange } from 'nestjs-snowflake-id';
import { And, LessThan, MoreThanOrEqual, Repository } from 'typeorm';
import { Order } from '../typeorm/guide/order.entity.js';

@Controller('orders')
export class OrdersController {
  constructor(@InjectRepository(Order) private readonly orders: Repository<Order>) {}

  @Get()
  list(
    @Query(ParseSnowflakeRangePipe) { gte, lt }: IdRange,
    @Query('before', ParseSnowflakePipe.with({ optional: true })) before?: string,
  ) {
    return this.orders.find({
      where: { id: And(MoreThanOrEqual(gte), LessThan(lt), LessThan(before ?? lt)) },
      order: { id: 'DESC' },
      take: 50,
    });
  }
}
