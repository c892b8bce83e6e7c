import assert from 'node:assert/strict';
import { it } from 'node:test';
import { NestFactory } from '@nestjs/core';
import { getModelToken, MongooseModule } from '@nestjs/mongoose';
import { mongo, type Model } from 'mongoose';
import { SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { orderModel, type Order } from './order.schema.js';

const app = await NestFactory.createApplicationContext({
  module: class AppModule {},
  imports: [
    SnowflakeModule.forRoot({ node: 7 }),
    MongooseModule.forRoot(process.env.DATABASE_URL!),
    orderModel,
  ],
});
const snowflake = app.get(SnowflakeService);
const orders = app.get<Model<Order>>(getModelToken('Order'));

const id = '653247040368672769';

await it('fills the ID in create, save, insertMany, bulkWrite and upserts', async () => {
  await orders.create({ item: 'a' });
  await new orders({ item: 'b' }).save();
  await orders.insertMany([{ item: 'c' }, { item: 'd' }]);
  await orders.bulkWrite([{ insertOne: { document: { item: 'e' } } }]);
  await orders.updateOne({ item: 'f' }, { item: 'f' }, { upsert: true });

  const stored = await orders.find().sort('_id');
  assert.equal(stored.map(({ item }) => item).join(''), 'abcdef');
  for (const order of stored) assert.equal(snowflake.decode(order.id).node, 7);
});

await it('keeps every digit of a given ID, through the database and into JSON', async () => {
  await orders.create({ _id: BigInt(id), item: 'exact' });

  const order = await orders.findById(id).select('-__v');
  assert.equal(JSON.stringify(order), `{"_id":"${id}","item":"exact"}`);
});

await it('gives a Long from lean() and aggregate(), which is exact but no string in JSON', async () => {
  const lean = await orders.findById(id).lean();
  const [aggregated] = await orders.aggregate<Order>([{ $match: { item: 'exact' } }]);

  for (const order of [lean, aggregated]) {
    assert.match(JSON.stringify(order), /"_id":{"(low|high)"/);
    assert.equal(String(order?._id), id);
  }
});

await it('misses writes that skip the schema, which get an ObjectId without an error', async () => {
  await orders.insertMany([{ item: 'skipped' }], { lean: true });
  await orders.collection.insertOne({ item: 'skipped' });
  await orders.replaceOne({ item: 'absent' }, { item: 'skipped' }, { upsert: true });

  const stored = await orders.collection.find({ item: 'skipped' }).toArray();
  assert.deepEqual(
    stored.map(({ _id }) => _id instanceof mongo.ObjectId),
    [true, true, true],
  );
});

await app.close();
