import { Module } from '@nestjs/common';
import { MongooseModule, SchemaFactory } from '@nestjs/mongoose';
import { SnowflakeModule } from 'nestjs-snowflake-id';
import { SnowflakeMongooseModule } from 'nestjs-snowflake-id/mongoose';
import { Order, Product } from './order.schema.js';
import { OrdersController } from './orders.controller.js';
import { OrdersService } from './orders.service.js';

@Module({
  imports: [
    SnowflakeModule.forRoot({ node: 7 }),
    MongooseModule.forRoot(process.env.DATABASE_URL!),
    SnowflakeMongooseModule.register(),
    MongooseModule.forFeature([
      { name: Order.name, schema: SchemaFactory.createForClass(Order) },
      { name: Product.name, schema: SchemaFactory.createForClass(Product) },
    ]),
  ],
  controllers: [OrdersController],
  providers: [OrdersService],
})
export class AppModule {}
