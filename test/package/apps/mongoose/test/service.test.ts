import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { it } from 'node:test';
import { NestFactory } from '@nestjs/core';
import { getModelToken } from '@nestjs/mongoose';
import type { Model } from 'mongoose';
import { SnowflakeService } from 'nestjs-snowflake-id';
import { salesOf } from '../reports/reports.js';
import { AppModule } from '../src/app.module.js';
import { Order, Product } from '../src/order.schema.js';

process.env.SNOWFLAKE_STORE_URL = 'file:.snowflake';
process.env.SNOWFLAKE_LEASE_RANGE = '7-7';
const app = await NestFactory.create(AppModule, { logger: ['error'] });
await app.listen(0, '127.0.0.1');
const url = `${await app.getUrl()}/orders`;
const orders = app.get<Model<Order>>(getModelToken(Order.name));
const products = app.get<Model<Product>>(getModelToken(Product.name));

await it('creates an order with its lines, and returns them as JSON', async () => {
  const [tea, milk] = await products.create([{ name: 'tea' }, { name: 'milk' }]);
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ products: [tea._id, milk._id] }),
  });
  const created = await response.json();

  const [stored] = await orders.collection.find({}, { useBigInt64: true }).toArray();
  const keys: unknown[] = [stored._id, stored.lines[0]._id, stored.lines[1]._id];
  const [_id, first, second] = keys.map((key) => {
    assert.ok(typeof key === 'bigint');
    assert.equal(app.get(SnowflakeService).decode(key).node, 7);
    return String(key);
  });
  const orderOf = (...[a, b]: unknown[]) => ({
    _id,
    lines: [
      { _id: first, product: a },
      { _id: second, product: b },
    ],
    __v: 0,
  });
  assert.deepEqual(created, orderOf(tea._id, milk._id));
  assert.deepEqual(
    await (await fetch(`${url}/${_id}`)).json(),
    orderOf({ _id: tea._id, name: 'tea', __v: 0 }, { _id: milk._id, name: 'milk', __v: 0 }),
  );
});

// The driver reads the first as a number, and the second as a Long.
const IDS = ['7', '653247040368672769'];

await it('gives string IDs from a pipeline', async () => {
  for (const _id of IDS) {
    await products.create({ _id, name: 'tea' });
    await orders.create({ _id, lines: [{ _id, product: _id }] });
    assert.deepEqual(await salesOf(orders, [_id]), [{ _id, orders: [_id] }]);
  }
});

await it('gives string IDs from a change stream', async () => {
  await orders.deleteMany();
  const seen = new EventEmitter();
  const changes = orders.watch();
  changes.on('change', (change) => seen.emit('change', change));
  await once(changes, 'resumeTokenChanged');
  for (const _id of IDS) {
    const lines = [{ _id, product: _id }];
    const [[change]] = await Promise.all([once(seen, 'change'), orders.create({ _id, lines })]);
    assert.deepEqual(change.documentKey, { _id });
    assert.deepEqual(change.fullDocument, { _id, lines, __v: 0 });
    assert.ok(change.wallTime instanceof Date);
    assert.doesNotThrow(() => JSON.stringify(change));
  }
  await changes.close();
});

await app.close();
