import { Controller, Post } from '@nestjs/common';
import { SnowflakeId } from 'nestjs-snowflake-id';

@Controller('orders')
export class OrdersController {
  @Post()
  create(@SnowflakeId() id: string) {
    return { id };
  }
}
