import {
  Body,
  ClassSerializerInterceptor,
  Controller,
  Get,
  Param,
  Post,
  SerializeOptions,
  UseInterceptors,
} from '@nestjs/common';
import { ApiCreatedResponse, ApiOkResponse, ApiParam } from '@nestjs/swagger';
import { ParsePublicIdPipe, type InternalId } from 'nestjs-snowflake-id';
import { CreateOrderDto } from '../orders/orders.dto.js';
import { OrdersService } from '../orders/orders.service.js';
import { OrderId, PublicOrder } from './public-order.js';

/** The same orders, for customers. A public ID does not show when an order was made, or what other IDs exist. */
@Controller('public/orders')
@UseInterceptors(ClassSerializerInterceptor)
@SerializeOptions({ type: PublicOrder, excludeExtraneousValues: true })
export class PublicOrdersController {
  constructor(private readonly orders: OrdersService) {}

  @Post()
  @ApiCreatedResponse({ type: PublicOrder })
  create(@Body() dto: CreateOrderDto): Promise<PublicOrder> {
    return this.orders.create(dto);
  }

  @Get(':id')
  @ApiParam({ name: 'id', ...OrderId.openApi })
  @ApiOkResponse({ type: PublicOrder })
  find(@Param('id', new ParsePublicIdPipe(OrderId)) id: InternalId<'ord'>): Promise<PublicOrder> {
    // No serializer sees an error's message, so the ID in it is encoded here.
    return this.orders.find(id, OrderId.encode(id));
  }
}
