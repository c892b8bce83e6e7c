import assert from 'node:assert/strict';
import { after, it } from 'node:test';
import { NestFactory } from '@nestjs/core';
import { SequelizeModule } from '@nestjs/sequelize';
import { SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { Sequelize, Table } from 'sequelize-typescript';
import { Country, Order } from './models.js';
import { newId, NewIdModule } from './new-id.js';
import { SnowflakeModel } from './snowflake.model.js';

const uri = process.env.DATABASE_URL;
const app = await NestFactory.createApplicationContext({
  module: class AppModule {},
  imports: [
    SnowflakeModule.forRoot({ storeUrl: uri }),
    NewIdModule,
    SequelizeModule.forRoot({
      dialect: 'postgres',
      uri,
      models: [Country, Order],
      autoLoadModels: true,
      logging: false,
    }),
  ],
});
after(() => app.close());
const snowflake = app.get(SnowflakeService);
const sequelize = app.get(Sequelize);

const stored = (item: string) => Order.findOne({ where: { item }, rejectOnEmpty: true });

void it('fills the ID in each way to insert a row', async () => {
  await Order.create({ item: 'a' });
  await Order.build({ item: 'b' }).save();
  await Order.bulkCreate([{ item: 'c' }, { item: 'd' }]);
  await Order.findOrCreate({ where: { item: 'e' } });
  await Order.create({ item: 'f' }, { hooks: false, validate: false });
  await Order.bulkCreate([{ item: 'g' }], { hooks: false });

  const orders = await Order.findAll({ order: ['id'] });
  assert.equal(orders.map(({ item }) => item).join(''), 'abcdefg');
  const { node } = snowflake.decode(newId());
  for (const { id } of orders) assert.equal(snowflake.decode(id).node, node);
});

void it('keeps every digit of a given ID, through the database and into JSON', async () => {
  const id = '653247040368672769';
  await Order.create({ id, item: 'exact' });

  assert.equal(JSON.parse(JSON.stringify(await Order.findByPk(id))).id, id);
});

const conflictFields = ['item'];
const upserts: Record<
  string,
  (row: { item: string; amount: number }) => Promise<Order[] | [Order, unknown]>
> = {
  'no ID': (row) => Order.upsert(row),
  'a new ID': (row) => Order.upsert({ id: newId(), ...row }, { conflictFields }),
  'a new ID and no hooks': (row) =>
    Order.upsert({ id: newId(), ...row }, { conflictFields, hooks: false, validate: false }),
  'a new ID and fields': (row) =>
    Order.upsert({ id: newId(), ...row }, { fields: ['item', 'amount'] }),
  'bulkCreate and every column': (row) =>
    Order.bulkCreate([row], { updateOnDuplicate: Object.keys(Order.getAttributes()) }),
  'bulkCreate and no hooks': (row) =>
    Order.bulkCreate([row], { updateOnDuplicate: ['id', 'amount'], hooks: false }),
};
for (const [item, upsert] of Object.entries(upserts)) {
  void it(`fills the key of a new row, and keeps a stored key, in an upsert with ${item}`, async () => {
    const [first] = await upsert({ item, amount: 1 });
    const [second] = await upsert({ item, amount: 2 });
    const { id, amount } = await stored(item);
    assert.deepEqual([second.id, id, amount], [first.id, first.id, 2]);
  });
}

void it('finds the row of an upsert by a given ID, and changes only the given columns', async () => {
  const { id } = await Order.create({ item: 'before', amount: 5 });
  await Order.upsert({ id, item: 'after' });
  await Order.upsert({ id });
  const order = await stored('after');
  assert.deepEqual([order.id, order.amount], [id, 5]);
});

void it('keeps the key in an update', async () => {
  const { id } = await Order.create({ item: 'updated' });
  await Order.update({ amount: 3 }, { where: { item: 'updated' } });
  const order = await stored('updated');
  assert.deepEqual([order.id, order.amount], [id, 3]);
});

for (const hooks of [true, false]) {
  void it(`gives no ID to a duplicate that bulkCreate ignores, with hooks: ${hooks}`, async () => {
    const { id } = await stored('b');
    const item = `fresh ${hooks}`;
    const rows = [{ item: 'a' }, { item }, { item }, { id, item: 'b' }];
    const orders = await sequelize.transaction((transaction) =>
      Order.bulkCreate(rows, { ignoreDuplicates: true, hooks, transaction }),
    );
    assert.deepEqual(
      orders.map((order) => [order.item, order.id]),
      [
        ['a', null],
        [item, (await stored(item)).id],
        [item, null],
        ['b', id],
      ],
    );
  });
}

void it('refuses to ignore duplicates whose included rows would refer to nothing', async () => {
  const options = { ignoreDuplicates: true, include: [{ all: true as const }] };
  await assert.rejects(Order.bulkCreate([{ item: 'parent' }], options), /include/);
  assert.equal(await Order.count({ where: { item: 'parent' } }), 0);
});

void it('refuses SQLite before it opens a database', () => {
  @Table
  class Note extends SnowflakeModel {}
  const open = () => new Sequelize({ dialect: 'sqlite', dialectModule: {}, models: [Note] });
  assert.throws(open, /Note.*SQLite.*rounds IDs/);
});

void it('invents no ID for a stored row that was read without its key', async () => {
  const partial = await Order.findOne({ attributes: ['item'], rejectOnEmpty: true });
  assert.equal(partial.id, undefined);
});

void it('leaves models with other keys alone', async () => {
  assert.equal(JSON.stringify(await Country.create({ code: 'NZ' })), '{"code":"NZ"}');
});

void it('lives through a restart of the database, also in a transaction', async () => {
  await Promise.all([stored('a'), stored('b')]); // Leaves an idle connection too.
  await assert.rejects(
    sequelize.transaction(async (transaction) => {
      await Order.create({ item: 'lost' }, { transaction });
      await fetch(process.env.RESTART_URL!, { method: 'POST' });
    }),
  );
  const { id } = await Order.create({ item: 'restarted' });
  assert.equal((await stored('restarted')).id, id);
});

for (const options of [{ alter: true }, { force: true }]) {
  void it(`keeps the store's table, and gives the key no default, in sync(${JSON.stringify(options)})`, async () => {
    await sequelize.sync(options);
    const [records] = await sequelize.query('SELECT * FROM snowflake_nodes');
    assert.notDeepEqual(records, []);
    const { id } = await sequelize.getQueryInterface().describeTable('Orders');
    assert.deepEqual([id.type, id.defaultValue], ['BIGINT', null]);
  });
}
