import { ApiProperty, ApiPropertyOptional } from '@nestjs/swagger';
import { Type } from 'class-transformer';
import { IsInt, IsOptional, IsString, Length, Matches, Max, Min } from 'class-validator';
import { snowflakeOpenApi } from 'nestjs-snowflake-id';
import { IsSnowflakeId } from 'nestjs-snowflake-id/class-validator';
import { Order } from './order.entity.js';

export class CreateOrderDto {
  @ApiProperty({ example: 'Coffee' })
  @Length(1, 100)
  // PostgreSQL can store neither a NUL nor half of a surrogate pair.
  @Matches(/^[^\p{Cc}\p{Cs}]*$/u, { message: 'item must be printable text' })
  item!: string;

  @ApiProperty({ example: 2 })
  @IsInt()
  @Min(1)
  @Max(1000)
  quantity!: number;
}

export class ListOrdersDto {
  @ApiPropertyOptional({ ...snowflakeOpenApi(), description: 'The `next` of the last page' })
  @IsOptional()
  @IsSnowflakeId()
  after?: string;

  @ApiPropertyOptional({ description: 'Created at or after: ISO 8601, UTC unless it has a zone' })
  @IsOptional()
  @IsString()
  from?: string;

  @ApiPropertyOptional({ description: 'Created before: ISO 8601, UTC unless it has a zone' })
  @IsOptional()
  @IsString()
  to?: string;

  @ApiPropertyOptional({ default: 20, minimum: 1, maximum: 100 })
  @Type(() => Number)
  @IsInt()
  @Min(1)
  @Max(100)
  limit: number = 20;
}

export class OrderPage {
  @ApiProperty({ type: [Order], description: 'Oldest first' })
  orders!: Order[];

  @ApiProperty({ ...snowflakeOpenApi(), nullable: true, description: 'null on the last page' })
  next!: string | null;
}
