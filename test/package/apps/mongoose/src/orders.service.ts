import { Injectable } from '@nestjs/common';
import { InjectModel } from '@nestjs/mongoose';
import type { Model } from 'mongoose';
import { Order } from './order.schema.js';

@Injectable()
export class OrdersService {
  constructor(@InjectModel(Order.name) private readonly orders: Model<Order>) {}

  create(products: string[]) {
    return this.orders.create({ lines: products.map((product) => ({ product })) });
  }

  find(id: string) {
    return this.orders.findById(id).populate('lines.product').exec();
  }
}
