import { ApiProperty } from '@nestjs/swagger';
import { snowflakeOpenApi } from 'nestjs-snowflake-id';
import { SnowflakePrimaryColumn } from 'nestjs-snowflake-id/typeorm';
import { Column, Entity } from 'typeorm';

@Entity('orders')
export class Order {
  @SnowflakePrimaryColumn()
  @ApiProperty(snowflakeOpenApi())
  id!: string;

  @Column('text')
  @ApiProperty({ example: 'Coffee' })
  item!: string;

  @Column('integer')
  @ApiProperty({ example: 2 })
  quantity!: number;
}
