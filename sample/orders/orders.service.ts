import { BadRequestException, Injectable, NotFoundException } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { SnowflakeConfigError, SnowflakeService, type IdRange } from 'nestjs-snowflake-id';
import { Repository } from 'typeorm';
import { Order } from './order.entity.js';
import type { CreateOrderDto, ListOrdersDto, OrderPage } from './orders.dto.js';

@Injectable()
export class OrdersService {
  constructor(
    @InjectRepository(Order) private readonly orders: Repository<Order>,
    private readonly snowflake: SnowflakeService,
  ) {}

  /** Without `id`, `@SnowflakePrimaryColumn()` makes one during the insert. */
  async create({ item, quantity }: CreateOrderDto, id?: string): Promise<Order> {
    const order = this.orders.create({ id, item, quantity });
    await this.orders.insert(order);
    return order;
  }

  async find(id: string, shownAs: string = id): Promise<Order> {
    const order = await this.orders.findOneBy({ id });
    if (!order) throw new NotFoundException(`There is no order ${shownAs}.`);
    return order;
  }

  /** IDs are in time order, so the primary key serves as the cursor and as the date index. */
  async list({ after, from, to, limit }: ListOrdersDto): Promise<OrderPage> {
    const query = this.orders.createQueryBuilder('o').orderBy('o.id');
    if (after !== undefined) query.andWhere('o.id > :after', { after });
    if (from !== undefined || to !== undefined) {
      query.andWhere('o.id >= :gte AND o.id < :lt', this.idsBetween(from, to));
    }
    const found = await query.limit(limit + 1).getMany();
    const orders = found.slice(0, limit);
    return { orders, next: found.length > limit ? orders[limit - 1].id : null };
  }

  count(range: IdRange): Promise<number> {
    return this.orders
      .createQueryBuilder('o')
      .where('o.id >= :gte AND o.id < :lt', range)
      .getCount();
  }

  private idsBetween(from: string | undefined, to: string | undefined): IdRange {
    try {
      return this.snowflake.range(from ?? -Infinity, to ?? Infinity);
    } catch (error) {
      throw error instanceof SnowflakeConfigError ? new BadRequestException(error.message) : error;
    }
  }
}
