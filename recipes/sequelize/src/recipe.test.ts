import assert from 'node:assert/strict';
import { it } from 'node:test';
import { NestFactory } from '@nestjs/core';
import { SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { databaseModule } from './database.js';
import { Country, Order } from './models.js';

const app = await NestFactory.createApplicationContext({
  module: class AppModule {},
  imports: [SnowflakeModule.forRoot({ node: 7 }), databaseModule],
});
const snowflake = app.get(SnowflakeService);
await Order.sync();
await Country.sync();

await it('fills the ID in create, save, bulkCreate and findOrCreate', async () => {
  await Order.create({ item: 'a' });
  await Order.build({ item: 'b' }).save();
  await Order.bulkCreate([{ item: 'c' }, { item: 'd' }]);
  await Order.findOrCreate({ where: { item: 'e' } });

  const orders = await Order.findAll({ order: ['id'] });
  assert.equal(orders.map(({ item }) => item).join(''), 'abcde');
  for (const { id } of orders) assert.equal(snowflake.decode(id).node, 7);
});

await it('keeps every digit of a given ID, through the database and into JSON', async () => {
  const id = '653247040368672769';
  await Order.create({ id, item: 'exact' });

  assert.equal(JSON.stringify(await Order.findByPk(id)), `{"id":"${id}","item":"exact"}`);
});

await it('misses upsert, where `fields` keeps a given ID from replacing the stored one', async () => {
  await assert.rejects(Order.upsert({ item: 'twice' }), /not-null/);

  const id = snowflake.nextId();
  await Order.upsert({ id, item: 'twice' }, { fields: ['item'] });
  await Order.upsert({ id: snowflake.nextId(), item: 'twice' }, { fields: ['item'] });
  assert.equal((await Order.findOne({ where: { item: 'twice' } }))?.id, id);
});

await it('invents no ID for a stored row that was read without its key', async () => {
  const { id } = await Order.create({ item: 'partial' });
  const partial = await Order.findOne({ where: { id }, attributes: ['item'], rejectOnEmpty: true });

  await partial.validate();
  assert.equal(partial.id, undefined);
});

await it('has no ID for a row that is built but not yet saved', () => {
  assert.equal(Order.build({ item: 'unsaved' }).id, null);
});

await it('misses calls that skip hooks or validation, which the database refuses', async () => {
  const row = { item: 'skipped' };
  await assert.rejects(Order.create(row, { hooks: false }), /not-null/);
  await assert.rejects(Order.create(row, { validate: false }), /not-null/);
  await assert.rejects(Order.bulkCreate([row], { hooks: false }), /not-null/);
});

await it('leaves models with other keys alone', async () => {
  assert.equal(JSON.stringify(await Country.create({ code: 'NZ' })), '{"code":"NZ"}');
});

await app.close();
