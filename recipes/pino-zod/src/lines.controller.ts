import {
  Body,
  Controller,
  Get,
  Param,
  Post,
  Query,
  SerializeOptions,
  StandardSchemaSerializerInterceptor,
  StandardSchemaValidationPipe,
  UseInterceptors,
  UsePipes,
} from '@nestjs/common';
import { ApiCreatedResponse, ApiQuery } from '@nestjs/swagger';
import {
  definePublicId,
  ParseSnowflakeRangePipe,
  snowflakeSchema,
  type IdRange,
  type InternalId,
} from 'nestjs-snowflake-id';
import { z } from 'zod';
import { zodId } from './zod-id.js';

export const OrderId = definePublicId({ prefix: 'ord' });

const NewLine = z.object({ productId: zodId(snowflakeSchema()), orderId: zodId(OrderId) });
const LineView = z.object({ orderId: zodId(OrderId.output) });

/** What the handler got last. */
export let received: { productId: string; orderId: InternalId<'ord'> } | undefined;

@Controller('lines')
@UsePipes(new StandardSchemaValidationPipe())
export class LinesController {
  @Post()
  @UseInterceptors(StandardSchemaSerializerInterceptor)
  @SerializeOptions({ schema: LineView })
  @ApiCreatedResponse({ standardSchema: LineView })
  add(@Body({ schema: NewLine }) line: z.infer<typeof NewLine>) {
    received = line;
    return line;
  }

  @Get(':id')
  find(@Param('id', { schema: snowflakeSchema() }) id: string) {
    return { id };
  }

  @Get()
  @ApiQuery({ name: 'from', type: String, required: false, example: '2026-03-01' })
  @ApiQuery({ name: 'to', type: String, required: false, example: '2026-04-01' })
  list(@Query(ParseSnowflakeRangePipe) range: IdRange) {
    return range;
  }
}
