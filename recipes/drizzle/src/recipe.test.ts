import assert from 'node:assert/strict';
import { it } from 'node:test';
import { NestFactory } from '@nestjs/core';
import { eq, sql } from 'drizzle-orm';
import { SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { databaseProvider, type Database } from './database.js';
import { notes, orders } from './schema.js';

const app = await NestFactory.createApplicationContext({
  module: class AppModule {},
  imports: [SnowflakeModule.forRoot({ node: 7 })],
  providers: [databaseProvider],
});
const snowflake = app.get(SnowflakeService);
const db = app.get<Database>('DATABASE');
await db.execute('CREATE TABLE orders (id bigint PRIMARY KEY, item text NOT NULL)');
await db.execute('CREATE TABLE notes (id bigint PRIMARY KEY, "orderId" bigint)');

const id = '653247040368672769';

await it('fills the ID of every row in an insert', async () => {
  await db.insert(orders).values([{ item: 'a' }, { item: 'b' }, { item: 'c' }]);

  const rows = await db.select().from(orders).orderBy(orders.id);
  assert.equal(rows.map(({ item }) => item).join(''), 'abc');
  for (const row of rows) assert.equal(snowflake.decode(row.id).node, 7);
});

await it('keeps every digit of a given ID, through the database and into JSON', async () => {
  await db.insert(orders).values({ id, item: 'exact' });

  const order = await db.query.orders.findFirst({ where: eq(orders.id, id) });
  assert.equal(JSON.stringify(order), `{"id":"${id}","item":"exact"}`);
});

await it('repeats one ID in a prepared insert, unless the ID is a placeholder', async () => {
  const fixed = db.insert(orders).values({ item: 'fixed' }).prepare('fixed');
  await fixed.execute();
  await assert.rejects(fixed.execute(), ({ cause }: Error) => /duplicate key/.test(String(cause)));

  const row = { id: sql.placeholder('id'), item: 'open' };
  const open = db.insert(orders).values(row).prepare('open');
  await open.execute({ id: snowflake.nextId() });
  await open.execute({ id: snowflake.nextId() });
  assert.equal(await db.$count(orders, eq(orders.item, 'open')), 2);
});

await it('refuses an ID that `with` has rounded, and reads it exactly as text', async () => {
  await db.insert(notes).values({ orderId: id });
  await assert.rejects(db.query.notes.findFirst({ with: { order: true } }), /read as a number/);

  const note = await db.query.notes.findFirst({
    with: {
      order: {
        columns: { id: false },
        extras: (order) => ({ id: sql<string>`${order.id}::text`.as('id') }),
      },
    },
  });
  assert.equal(note?.order?.id, id);
});

await db.$client.end();
