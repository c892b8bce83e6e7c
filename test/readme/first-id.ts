import { Controller, Get, Module, Param, Post } from '@nestjs/common';
import {
  ParseSnowflakePipe,
  SnowflakeId,
  SnowflakeModule,
  SnowflakeService,
} from 'nestjs-snowflake-id';

@Controller('orders')
export class OrdersController {
  constructor(private readonly snowflake: SnowflakeService) {}

  @Post()
  create(@SnowflakeId() id: string) {
    return { id }; // {"id":"2136467043036172288"}, or call this.snowflake.nextId() anywhere
  }

  @Get(':id')
  find(@Param('id', ParseSnowflakePipe) id: string) {
    return this.snowflake.decode(id); // its date, node and sequence; a bad ID is a 400
  }
}

@Module({ imports: [SnowflakeModule.forRoot({ node: 1 })], controllers: [OrdersController] })
export class AppModule {}
