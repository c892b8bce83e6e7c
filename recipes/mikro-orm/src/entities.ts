import { BigIntType, Entity, ManyToOne, PrimaryKey, Property, type Opt } from '@mikro-orm/core';
import { SnowflakeId } from 'nestjs-snowflake-id';

export abstract class SnowflakeEntity {
  @SnowflakeId()
  @PrimaryKey({ type: new BigIntType('string'), autoincrement: false })
  id!: Opt<string>;
}

@Entity()
export class Order extends SnowflakeEntity {
  @Property({ unique: true })
  item!: string;

  @ManyToOne(() => Order, { nullable: true })
  replaces?: Order;
}

@Entity()
export class Country {
  @PrimaryKey()
  code!: string;
}
