import { Body, Controller, Get, Param, Post, Query } from '@nestjs/common';
import { ApiCreatedResponse, ApiOkResponse, ApiParam } from '@nestjs/swagger';
import {
  AllowRawIds,
  DecodeSnowflakePipe,
  ParseSnowflakePipe,
  SnowflakeId,
  snowflakeOpenApi,
  type DecodedSnowflake,
} from 'nestjs-snowflake-id';
import { Order } from './order.entity.js';
import { CreateOrderDto, ListOrdersDto, OrderPage } from './orders.dto.js';
import { OrdersService } from './orders.service.js';

@Controller('orders')
// These routes are for staff. Without this, the guard of PublicIdModule would refuse their raw IDs.
@AllowRawIds()
export class OrdersController {
  constructor(private readonly orders: OrdersService) {}

  @Post()
  @ApiCreatedResponse({ type: Order })
  create(@SnowflakeId() id: string, @Body() dto: CreateOrderDto): Promise<Order> {
    return this.orders.create(dto, id);
  }

  @Get()
  @ApiOkResponse({ type: OrderPage })
  list(@Query() query: ListOrdersDto): Promise<OrderPage> {
    return this.orders.list(query);
  }

  @Get(':id')
  @ApiParam({ name: 'id', ...snowflakeOpenApi() })
  @ApiOkResponse({ type: Order })
  find(@Param('id', ParseSnowflakePipe) id: string): Promise<Order> {
    return this.orders.find(id);
  }

  @Get(':id/parts')
  @ApiParam({ name: 'id', ...snowflakeOpenApi() })
  @ApiOkResponse({ description: 'When the ID was made, and by which node' })
  parts(@Param('id', DecodeSnowflakePipe) parts: DecodedSnowflake): DecodedSnowflake {
    return parts;
  }
}
