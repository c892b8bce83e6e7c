import { Prop, Schema } from '@nestjs/mongoose';
import { SnowflakeProp } from 'nestjs-snowflake-id/mongoose';

@Schema()
export class Product {
  @SnowflakeProp() _id!: string;
  @Prop() name!: string;
}

@Schema()
export class Line {
  @SnowflakeProp() _id!: string;
  @SnowflakeProp({ ref: 'Product' }) product!: string;
}

@Schema()
export class Order {
  @SnowflakeProp() _id!: string;
  @Prop([Line]) lines!: Line[];
}
