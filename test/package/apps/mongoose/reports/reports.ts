import type { Model } from 'mongoose';
import type { Order } from '../src/order.schema.js';

export function salesOf(orders: Model<Order>, products: string[]) {
  return orders.aggregate([
    { $unwind: '$lines' },
    { $match: { 'lines.product': { $in: products } } },
    { $group: { _id: '$lines.product', orders: { $push: '$_id' } } },
  ]);
}
