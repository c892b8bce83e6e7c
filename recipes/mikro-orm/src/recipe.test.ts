import assert from 'node:assert/strict';
import { it } from 'node:test';
import { MikroORM } from '@mikro-orm/postgresql';
import { NestFactory } from '@nestjs/core';
import { SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { databaseModule } from './database.js';
import { Country, Order } from './entities.js';

const app = await NestFactory.createApplicationContext({
  module: class AppModule {},
  imports: [SnowflakeModule.forRoot({ node: 7 }), databaseModule],
});
const snowflake = app.get(SnowflakeService);
const orm = app.get<MikroORM>(MikroORM);
await orm.schema.createSchema();

await it('fills the ID on flush, in cascades too, and not before', async () => {
  const em = orm.em.fork();
  const replaces = Object.assign(new Order(), { item: 'old' });
  const order = em.create(Order, { item: 'new', replaces });
  assert.equal(order.id, undefined);
  await em.flush();

  const stored = await orm.em.fork().findOneOrFail(Order, order.id, { populate: ['replaces'] });
  assert.equal(stored.replaces?.id, replaces.id);
  for (const { id } of [order, replaces]) assert.equal(snowflake.decode(id).node, 7);
});

await it('keeps every digit of a given ID, through the database and into JSON', async () => {
  const id = '653247040368672769';
  const em = orm.em.fork();
  em.create(Order, { id, item: 'exact' });
  await em.flush();

  const order = await orm.em.fork().findOne(Order, id);
  assert.equal(JSON.stringify(order), `{"id":"${id}","item":"exact","replaces":null}`);
});

await it('misses insert, upsert and QueryBuilder, which the database refuses', async () => {
  const em = orm.em.fork();
  const row = () => ({ item: 'direct' });
  await assert.rejects(em.insert(Order, row()), /not-null/);
  await assert.rejects(em.insertMany(Order, [row()]), /not-null/);
  await assert.rejects(em.upsert(Order, row()), /not-null/);
  await assert.rejects(em.qb(Order).insert(row()).execute(), /not-null/);

  const id = snowflake.nextId();
  await em.insert(Order, { id, ...row() });
  assert.equal((await orm.em.fork().findOneOrFail(Order, row())).id, id);
});

await it('leaves entities with other keys alone', async () => {
  const em = orm.em.fork();
  const country = em.create(Country, { code: 'NZ' });
  await em.flush();
  assert.equal(JSON.stringify(country), '{"code":"NZ"}');
});

await app.close();
