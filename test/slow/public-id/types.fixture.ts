// Compiled by types.spec.ts, and never run.
import { definePublicId, type PublicIdType, type SnowflakeService } from 'nestjs-snowflake-id';
import type { InternalId } from 'nestjs-snowflake-id/layout';
import { Column, Entity, In, MoreThan, type Repository } from 'typeorm';
import { z } from 'zod';

const OrderId = definePublicId({ prefix: 'ord' });
const UserId = definePublicId({ prefix: 'usr' });
declare const snowflake: SnowflakeService;

const order: InternalId<'ord'> = snowflake.nextId();
const user = UserId.decode('');
export const text: string = order;
export const types: PublicIdType[] = [OrderId, UserId];
[order, '1', 1n].map(OrderId.encode);
// @ts-expect-error
export const mixed: InternalId<'ord'> = user;
// @ts-expect-error
OrderId.encode(user);
// @ts-expect-error
OrderId.encode(z.string().transform(UserId.decode).parse(''));

@Entity()
class Order {
  @Column('bigint', { primary: true }) id!: InternalId<'ord'>;
  @Column('bigint') userId!: InternalId<'usr'>;
}

export async function query(orders: Repository<Order>): Promise<void> {
  await orders.save({ id: order, userId: '1' });
  await orders.insert({ userId: user });
  await orders.update(order, { userId: user });
  await orders.findBy({ id: In([order]), userId: MoreThan(user) });
  await orders.find({ select: { id: true }, where: { id: '1' }, order: { id: 'ASC' } });
  // @ts-expect-error
  await orders.findOneBy({ id: user });
  // @ts-expect-error
  await orders.insert({ userId: order });
  // @ts-expect-error
  orders.create({ userId: order });
}
