import assert from 'node:assert/strict';
import { it } from 'node:test';
import { NestFactory } from '@nestjs/core';
import { SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { databaseProvider, type Database } from './database.js';

const app = await NestFactory.createApplicationContext({
  module: class AppModule {},
  imports: [SnowflakeModule.forRoot({ node: 7 })],
  providers: [databaseProvider],
});
const snowflake = app.get(SnowflakeService);
const db = app.get<Database>('DATABASE');
await db.$executeRaw`CREATE TABLE "Order" (id bigint PRIMARY KEY, item text UNIQUE NOT NULL)`;
await db.$executeRaw`CREATE TABLE "Note" (id bigint PRIMARY KEY, "orderId" bigint NOT NULL)`;

await it('fills the ID in create, createMany, createManyAndReturn and upsert', async () => {
  await db.order.create({ data: { item: 'a' } });
  await db.order.createMany({ data: [{ item: 'b' }, { item: 'c' }] });
  await db.order.createManyAndReturn({ data: { item: 'd' } });
  await db.order.upsert({ where: { item: 'e' }, create: { item: 'e' }, update: {} });

  const orders = await db.order.findMany({ orderBy: { id: 'asc' } });
  assert.equal(orders.map(({ item }) => item).join(''), 'abcde');
  for (const { id } of orders) assert.equal(snowflake.decode(id).node, 7);
});

await it('keeps every digit of a given ID, through the database and into JSON', async () => {
  const id = '653247040368672769';
  await db.order.create({ data: { id: BigInt(id), item: 'exact' } });

  const order = await db.order.findUnique({ where: { id: BigInt(id) } });
  assert.equal(JSON.stringify(order), `{"id":"${id}","item":"exact"}`);
});

await it('misses a nested create, which the database refuses', async () => {
  const nested = (order: { id?: bigint; item: string }) =>
    db.note.create({ data: { id: snowflake.nextBigInt(), order: { create: order } } });

  await assert.rejects(nested({ item: 'nested' }), /null constraint/i);
  const id = snowflake.nextBigInt();
  assert.equal((await nested({ id, item: 'nested' })).orderId, id);
});

await it('leaves foreign keys, aggregates and raw queries as bigints, which JSON refuses', async () => {
  const results = [
    await db.note.findFirst({ select: { orderId: true } }),
    await db.order.aggregate({ _max: { id: true } }),
    await db.$queryRaw`SELECT id FROM "Order"`,
  ];
  for (const result of results) assert.throws(() => JSON.stringify(result), /BigInt/);
});

await db.$disconnect();
