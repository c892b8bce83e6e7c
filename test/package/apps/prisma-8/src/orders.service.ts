import { Inject, Injectable } from '@nestjs/common';
import type { Database } from './database.js';

@Injectable()
export class OrdersService {
  constructor(@Inject('DATABASE') private readonly db: Database) {}

  create(customer: string, items: string[]) {
    return this.db.orm.public.Order.include('lines').create({
      customer,
      lines: (lines) => lines.create(items.map((item) => ({ item }))),
    });
  }

  find(id: string) {
    return this.db.orm.public.Order.include('lines').first({ id });
  }
}
