import { Body, Controller, Get, Param, Post, Query } from '@nestjs/common';
import { ApiParam, ApiQuery } from '@nestjs/swagger';
import {
  ParseSnowflakePipe,
  SnowflakeId,
  snowflakeOpenApi,
  snowflakeSchema,
  SnowflakeService,
} from 'nestjs-snowflake-id';
import { OpenTicketDto } from './open-ticket.dto.js';
import { TicketsService } from './tickets.service.js';

@Controller('tickets')
export class TicketsController {
  constructor(
    private readonly tickets: TicketsService,
    private readonly snowflake: SnowflakeService,
  ) {}

  @Post()
  open(@SnowflakeId() id: string, @Body() dto: OpenTicketDto) {
    return this.tickets.open(id, dto);
  }

  @Post('import')
  import(@Body() dto: OpenTicketDto) {
    return this.tickets.import(dto);
  }

  @Get()
  @ApiQuery({ name: 'ids', ...snowflakeOpenApi({ each: true }) })
  list(@Query('ids', new ParseSnowflakePipe({ each: true })) ids: string[]) {
    return this.tickets.withNotes(ids);
  }

  @Get(':id')
  @ApiParam({ name: 'id', ...snowflakeOpenApi() })
  find(@Param('id', ParseSnowflakePipe) id: string) {
    return this.tickets.find(id);
  }

  @Get(':id/origin')
  origin(@Param('id', { schema: snowflakeSchema() }) id: string) {
    const { date, node } = this.snowflake.decode(id);
    return { date, node };
  }
}
