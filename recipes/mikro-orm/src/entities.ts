import { Entity, ManyToOne, PrimaryKey, Property } from '@mikro-orm/decorators/legacy';
import { SnowflakeEntity } from './snowflake.entity.js';

@Entity()
export class Order extends SnowflakeEntity {
  @Property({ unique: true })
  item!: string;

  @Property({ nullable: true })
  amount?: number;

  @ManyToOne(() => Order, { nullable: true })
  replaces?: Order;
}

@Entity()
export class Country {
  @PrimaryKey()
  code!: string;
}
