import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { after, it } from 'node:test';
import { MikroOrmModule } from '@mikro-orm/nestjs';
import { MikroORM } from '@mikro-orm/postgresql';
import { NestFactory } from '@nestjs/core';
import { SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { Country, Order } from './entities.js';
import config from './mikro-orm.config.js';
import { newId, NewIdModule } from './new-id.js';

assert.throws(newId, /Start Nest with NewIdModule/);

const app = await NestFactory.createApplicationContext({
  module: class AppModule {},
  imports: [
    SnowflakeModule.forRoot({ storeUrl: process.env.DATABASE_URL }),
    NewIdModule,
    MikroOrmModule.forRoot(config),
  ],
});
after(() => app.close());
const snowflake = app.get(SnowflakeService);
const orm = app.get<MikroORM>(MikroORM);
await orm.schema.update();
const functions = execFileSync('nestjs-snowflake-id', ['sql', 'functions'], { encoding: 'utf8' });
await orm.em.getConnection().executeDump(functions);

const stored = (item: string) => orm.em.fork().findOneOrFail(Order, { item });

void it('fills the ID on flush, in cascades too', async () => {
  const em = orm.em.fork();
  const before = newId();
  const replaces = Object.assign(new Order(), { item: 'old' });
  const order = em.create(Order, { item: 'new', replaces });
  await em.flush();

  const found = await orm.em.fork().findOneOrFail(Order, order.id, { populate: ['replaces'] });
  assert.equal(found.replaces?.id, replaces.id);
  for (const { id } of [order, replaces]) {
    assert.equal(snowflake.decode(id).node, snowflake.decode(before).node);
    assert.ok(BigInt(id) > BigInt(before));
  }
});

void it('keeps every digit of a given ID, through the database and into JSON', async () => {
  const id = '653247040368672769';
  const em = orm.em.fork();
  em.create(Order, { id, item: 'exact' });
  em.create(Order, { item: 'next', replaces: id });
  await em.flush();

  assert.equal(JSON.parse(JSON.stringify(await stored('exact'))).id, id);
  assert.equal(JSON.parse(JSON.stringify(await stored('next'))).replaces, id);
});

const onItem = { onConflictFields: ['item' as const] };
const upserts: Record<string, (row: { item: string; amount: number }) => Promise<Order>> = {
  data: (row) => orm.em.fork().upsert(Order, row),
  'data and onConflictFields': (row) => orm.em.fork().upsert(Order, row, onItem),
  'a list': async (row) => (await orm.em.fork().upsertMany(Order, [row]))[0],
  'a new entity'(row) {
    const em = orm.em.fork();
    return em.upsert(Order, em.create(Order, row, { persist: false }), onItem);
  },
  'an ID': (row) => orm.em.fork().upsert(Order, { id: newId(), ...row }, onItem),
  'a list with IDs': async (row) =>
    (await orm.em.fork().upsertMany(Order, [{ id: newId(), ...row }], onItem))[0],
  'an entity with an ID'(row) {
    const em = orm.em.fork();
    return em.upsert(Order, em.create(Order, { id: newId(), ...row }, { persist: false }), onItem);
  },
  'an ID among onConflictMergeFields': (row) =>
    orm.em
      .fork()
      .upsert(
        Order,
        { id: newId(), ...row },
        { ...onItem, onConflictMergeFields: ['id', 'amount'] },
      ),
  'an ID and onConflictExcludeFields': (row) =>
    orm.em
      .fork()
      .upsert(Order, { id: newId(), ...row }, { ...onItem, onConflictExcludeFields: ['id'] }),
};
for (const [item, upsert] of Object.entries(upserts)) {
  void it(`fills the key of a new row, and keeps a stored key, in an upsert with ${item}`, async () => {
    const first = await upsert({ item, amount: 1 });
    const second = await upsert({ item, amount: 2 });
    const { id, amount } = await stored(item);
    assert.deepEqual([second.id, id, amount], [first.id, first.id, 2]);
  });
}

void it('reports the stored key of a row that an upsert ignores', async () => {
  const { id } = await orm.em.fork().upsert(Order, { item: 'ignored' });
  const options = { ...onItem, onConflictAction: 'ignore' as const };
  const row = () => ({ id: newId(), item: 'ignored' });
  assert.equal((await orm.em.fork().upsert(Order, row(), options)).id, id);
  assert.equal((await orm.em.fork().upsertMany(Order, [row()], options))[0].id, id);
});

void it('finds the row of an upsert by a given ID', async () => {
  const { id } = await orm.em.fork().upsert(Order, { item: 'before', amount: 5 });
  await orm.em.fork().upsert(Order, { id, item: 'after' });
  const order = await stored('after');
  assert.deepEqual([order.id, order.amount], [id, 5]);
});

void it('misses insert and QueryBuilder, which the database refuses', async () => {
  const em = orm.em.fork();
  const row = () => ({ item: 'direct' });
  await assert.rejects(em.insert(Order, row()), /not-null/);
  await assert.rejects(em.insertMany(Order, [row()]), /not-null/);
  await assert.rejects(em.qb(Order).insert(row()).execute(), /not-null/);

  const id = newId();
  await em.insert(Order, { id, ...row() });
  assert.equal((await stored('direct')).id, id);
});

void it('leaves entities with other keys alone', async () => {
  const em = orm.em.fork();
  const country = em.create(Country, { code: 'NZ' });
  await em.flush();
  assert.equal(JSON.stringify(country), '{"code":"NZ"}');
  assert.equal((await orm.em.fork().upsert(Country, { code: 'NZ' })).code, 'NZ');
});

void it('lives through a restart of the database, also in a transaction', async () => {
  await Promise.all([stored('old'), stored('new')]); // Leaves an idle connection too.
  await assert.rejects(
    orm.em.fork().transactional(async (em) => {
      await em.upsert(Order, { item: 'lost' });
      await fetch(process.env.RESTART_URL!, { method: 'POST' });
    }),
  );
  const { id } = await orm.em.fork().upsert(Order, { item: 'restarted' });
  assert.equal((await stored('restarted')).id, id);
});

void it("has nothing more to update, and keeps the store's table through a refresh", async () => {
  assert.equal(await orm.schema.getUpdateSchemaSQL({ wrap: false }), '');
  await orm.schema.refresh();
  assert.notDeepEqual(await orm.em.fork().execute('SELECT * FROM snowflake_nodes'), []);
});

void it("would drop the store's table and the SQL functions without schemaGenerator", async (t) => {
  const careless = await MikroORM.init({ ...config, schemaGenerator: {} });
  t.after(() => careless.close());
  const update = await careless.schema.getUpdateSchemaSQL();
  assert.match(update, /drop table .*snowflake_nodes/);
  assert.match(update, /drop function .*snowflake_/);
});
