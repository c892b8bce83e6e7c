import { Inject, Injectable } from '@nestjs/common';
import type { Database } from './database.js';

@Injectable()
export class OrdersService {
  constructor(@Inject('DATABASE') private readonly db: Database) {}

  create(customer: string, items: string[]) {
    return this.db.order.create({
      data: { customer, lines: { create: items.map((item) => ({ item })) } },
      include: { lines: true },
    });
  }

  find(id: string) {
    return this.db.order.findUnique({ where: { id }, include: { lines: true } });
  }
}
