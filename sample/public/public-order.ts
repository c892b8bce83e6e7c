import { ApiProperty } from '@nestjs/swagger';
import { Expose } from 'class-transformer';
import { definePublicId, type InternalId } from 'nestjs-snowflake-id';
import { ExposePublicId } from 'nestjs-snowflake-id/class-validator';

export const OrderId = definePublicId({ prefix: 'ord' });

export class PublicOrder {
  @ExposePublicId(OrderId)
  @ApiProperty(OrderId.openApi)
  id!: InternalId<'ord'>;

  @Expose()
  @ApiProperty({ example: 'Coffee' })
  item!: string;

  @Expose()
  @ApiProperty({ example: 2 })
  quantity!: number;
}
