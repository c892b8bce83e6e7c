import assert from 'node:assert/strict';
import { it } from 'node:test';
import { NestFactory } from '@nestjs/core';
import { eq, sql } from 'drizzle-orm';
import { SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { databaseProvider, type Database } from './database.js';
import { newId, NewIdModule } from './new-id.js';
import { notes, orders } from './schema.js';
import { asText } from './snowflake-column.js';

const app = await NestFactory.createApplicationContext({
  module: class AppModule {},
  imports: [SnowflakeModule.forRoot({ storeUrl: process.env.DATABASE_URL }), NewIdModule],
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
  for (const row of rows)
    assert.equal(snowflake.decode(row.id).node, snowflake.decode(newId()).node);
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
  await open.execute({ id: newId() });
  await open.execute({ id: newId() });
  assert.equal(await db.$count(orders, eq(orders.item, 'open')), 2);
});

await it('names the column whose ID `with` has rounded', async () => {
  await db.insert(notes).values({ orderId: id });
  await assert.rejects(
    db.query.notes.findFirst({ with: { order: true } }),
    /notes_order\.id was read/,
  );
  await assert.rejects(
    db.query.orders.findMany({ with: { notes: { columns: { id: false } } } }),
    /orders_notes\.orderId was read as a number/,
  );
});

await it('reads the keys and foreign keys of a one-to-many relation exactly', async () => {
  const found = await db.query.orders.findMany({
    with: {
      notes: {
        columns: { id: false, orderId: false },
        extras: (note) => ({ id: asText(note.id), orderId: asText(note.orderId) }),
      },
    },
  });
  const stored = await db.select().from(notes);
  assert.equal(stored[0].orderId, id);
  assert.deepEqual(
    found.flatMap((order) => order.notes),
    stored,
  );
});

await it('reads a many-to-one relation exactly, and a sorted one inside it', async () => {
  const note = await db.query.notes.findFirst({
    with: {
      order: {
        columns: { id: false },
        extras: (order) => ({ id: asText(order.id) }),
        with: {
          notes: {
            columns: { id: false, orderId: false },
            extras: (inner) => ({ id: asText(inner.id) }),
            orderBy: (inner) => inner.id,
            limit: 5,
          },
        },
      },
    },
  });
  assert.deepEqual(note?.order, { id, item: 'exact', notes: [{ id: note?.id }] });
});

await it('lives through a restart of the database, also in a transaction', async () => {
  await Promise.all([db.$count(orders), db.$count(notes)]); // Leaves an idle connection too.
  await assert.rejects(
    db.transaction(async (transaction) => {
      await transaction.insert(orders).values({ item: 'lost' });
      await fetch(process.env.RESTART_URL!, { method: 'POST' });
    }),
  );
  await db.insert(orders).values({ item: 'restarted' });
  assert.equal(await db.$count(orders, eq(orders.item, 'restarted')), 1);
});

await app.close();
await db.$client.end();
