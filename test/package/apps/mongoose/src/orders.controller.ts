import { Body, Controller, Get, Param, Post } from '@nestjs/common';
import { ParseSnowflakePipe } from 'nestjs-snowflake-id';
import { OrdersService } from './orders.service.js';

@Controller('orders')
export class OrdersController {
  constructor(private readonly orders: OrdersService) {}

  @Post()
  create(@Body('products') products: string[]) {
    return this.orders.create(products);
  }

  @Get(':id')
  find(@Param('id', ParseSnowflakePipe) id: string) {
    return this.orders.find(id);
  }
}
