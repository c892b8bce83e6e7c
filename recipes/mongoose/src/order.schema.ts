import { MongooseModule } from '@nestjs/mongoose';
import { Schema } from 'mongoose';
import { SnowflakeService } from 'nestjs-snowflake-id';

export interface Order {
  _id: bigint;
  item: string;
}

export const orderModel = MongooseModule.forFeatureAsync([
  {
    name: 'Order',
    inject: [SnowflakeService],
    useFactory: (snowflake: SnowflakeService) =>
      new Schema<Order>({
        // Stored as a 64-bit integer, so that it sorts. `transform` makes it a string in JSON.
        _id: { type: BigInt, default: () => snowflake.nextBigInt(), transform: String },
        item: String,
      }),
  },
]);
