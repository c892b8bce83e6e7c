// Each @ts-expect-error is a test too: the build fails if the line below it compiles.
import assert from 'node:assert/strict';
import { it } from 'node:test';
import { NestFactory } from '@nestjs/core';
import { SnowflakeService } from 'nestjs-snowflake-id';
import pg from 'pg';
import { AppModule } from '../src/app.module.js';
import type { Database } from '../src/database.js';

// The store uses the table that Prisma made from the model SnowflakeNode.
process.env.SNOWFLAKE_STORE_URL = process.env.DATABASE_URL;
process.env.SNOWFLAKE_LEASE_RANGE = '7-7';
const app = await NestFactory.create(AppModule, { logger: ['error'] });
await app.listen(0, '127.0.0.1');
const orders = `${await app.getUrl()}/orders`;
const db = app.get<Database>('DATABASE');
const snowflake = app.get(SnowflakeService);
const { Order, SnowflakeNode } = db.orm.public;
const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });

await it('creates an order with its lines, and returns them as JSON', async () => {
  const response = await fetch(orders, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ customer: 'Ada', items: ['tea', 'milk'] }),
  });
  const created = await response.json();

  const { rows } = await pool.query('SELECT * FROM "Line" ORDER BY id');
  assert.equal(rows.length, 2);
  assert.deepEqual(created, { id: rows[0].orderId, customer: 'Ada', lines: rows });
  for (const { id } of [created, ...rows]) assert.equal(snowflake.decode(id).node, 7);
  assert.deepEqual(await (await fetch(`${orders}/${created.id}`)).json(), created);
  assert.ok(await SnowflakeNode.first({ name: '7' }));
});

await it('answers a bad ID with a 400 that says what is wrong, even with no pipe', async () => {
  assert.deepEqual(await (await fetch(`${orders}/12x`)).json(), {
    statusCode: 400,
    error: 'Bad Request',
    message: 'snowflake.Id: "12x" is not a valid ID: it must have only the digits 0 to 9.',
  });
});

await it('types an ID as a string, and refuses a number that may be rounded', async () => {
  const id: string = (await Order.create({ customer: 'Bob' })).id;
  // @ts-expect-error
  await assert.rejects(Order.where({ id: Number(id) }).deleteFirst(), { status: 400 });
  const { last } = await Order.aggregate((of) => ({ last: of.max('id') }));
  assert.equal(last satisfies string | null, id);
});

await it('refuses a rounded ID in having, and takes an exact one as a parameter', async () => {
  const { id } = await Order.create({ customer: 'Eve' });
  const customers = Order.groupBy('customer');
  const rounded = customers.having((of) => of.max('id').eq(Number(id)));
  await assert.rejects(
    rounded.aggregate((of) => ({ rows: of.count() })),
    { status: 400 },
  );
  const exact = await db.prepare({ id: 'snowflake/id@1' }, (given) =>
    customers
      .having((of) => of.max('id').eq(given.id))
      .prepared.aggregate((of) => ({ rows: of.count() })),
  );
  assert.deepEqual(await exact.query(db.runtime(), { id }), [{ customer: 'Eve', rows: 1 }]);
});

await it('refuses +id in raw SQL, and in a statement that was prepared for a serial key', async () => {
  const { id } = await Order.create({ customer: 'Fay' });
  const raw = db.raw.sql`DELETE FROM "Order" WHERE id = ${+id}`.affectedCount().build();
  await assert.rejects(async () => db.runtime().execute(raw), { status: 400 });
  const prepared = await db.prepare({ id: 'pg/int4@1' }, (given) =>
    db.sql.public.Order.select('customer')
      .where((order, fns) => fns.eq(order.id, given.id as never))
      .build(),
  );
  await assert.rejects(async () => prepared.query(db.runtime(), { id: +id }), { status: 400 });
  assert.ok(await Order.first({ id }));
});

await it('refuses to read an ID as a number', async () => {
  const { id } = await Order.create({ customer: 'Gus' });
  const raw = db.raw.sql`SELECT id AS key FROM "Order" WHERE customer = 'Gus'`;
  const built = db.sql.public.Order.select('key', (order, fns) =>
    fns.raw`${order.id}`.returns('pg/int4@1'),
  );
  for (const query of [
    raw.returnsRow({ key: 'pg/int4@1' }),
    raw.returnsRow({ key: 'pg/float8@1' }),
    db.raw.sql`SELECT -id AS key FROM "Order"`.returnsRow({ key: 'pg/int4@1' }),
    built,
  ]) {
    await assert.rejects(async () => db.runtime().query(query.build()), /would round its value/);
  }
  const exact = raw.returnsRow({ key: 'snowflake/id@1' }).build();
  assert.deepEqual(await db.runtime().query(exact), [{ key: id }]);
  const mass = db.raw.sql`SELECT 6e24::float8 AS kg`.returnsRow({ kg: 'pg/float8@1' }).build();
  assert.deepEqual(await db.runtime().query(mass), [{ kg: 6e24 }]);
});

await it('refuses JSON in which an ID would be rounded', async () => {
  const { id } = await Order.create({ customer: 'Hal' });
  const read = async (query: ReturnType<typeof db.raw.sql>) =>
    db.runtime().query(query.returnsRow({ all: 'pg/json@1' }).build());
  for (const query of [
    db.raw.sql`SELECT json_agg(o) AS all FROM "Order" o`,
    db.raw.sql`SELECT json_agg(t) AS all FROM (SELECT id AS key FROM "Order") t`,
    db.raw.sql`SELECT json_build_object('key', id) AS all FROM "Order"`,
  ]) {
    await assert.rejects(read(query), /was rounded/);
  }
  const exact = db.raw.sql`SELECT json_agg(id::text) AS all FROM "Order" WHERE customer = 'Hal'`;
  assert.deepEqual(await read(exact), [{ all: [id] }]);
});

await it('finds the rows that were created between two dates', async () => {
  const { id } = await Order.create({ customer: 'Cy' });
  const between = async (from: Date, to: Date) => {
    const { gte, lt } = snowflake.range(from, to);
    const rows = await Order.where((order) => order.id.gte(gte))
      .where((order) => order.id.lt(lt))
      .all();
    return rows.map((row) => row.id);
  };
  const { date } = snowflake.decode(id);
  assert.ok((await between(date, new Date(+date + 1))).includes(id));
  assert.ok(!(await between(new Date(+date - 1000), date)).includes(id));
});

await it('gives exact IDs even if pg is told to read a bigint as a number', async (test) => {
  const original = pg.types.getTypeParser(20);
  pg.types.setTypeParser(20, Number);
  test.after(() => pg.types.setTypeParser(20, original));
  const id = '9007199254740993';
  assert.deepEqual(await Order.create({ id, customer: 'Di' }), { id, customer: 'Di' });
});

await Promise.all([app.close(), db.close(), pool.end()]);
