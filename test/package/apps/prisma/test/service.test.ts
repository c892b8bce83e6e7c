import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { it } from 'node:test';
import { NestFactory } from '@nestjs/core';
import { createGenerator, SnowflakeService } from 'nestjs-snowflake-id';
import { AppModule } from '../src/app.module.js';
import type { Database } from '../src/database.js';

process.env.SNOWFLAKE_STORE_URL = 'file:.snowflake';
process.env.SNOWFLAKE_LEASE_RANGE = '7-7';
const app = await NestFactory.create(AppModule, { logger: ['error'] });
await app.listen(0, '127.0.0.1');
const orders = `${await app.getUrl()}/orders`;
const db = app.get<Database>('DATABASE');
await db.$executeRaw`CREATE TABLE "Order" (id bigint PRIMARY KEY, customer text NOT NULL)`;
await db.$executeRaw`CREATE TABLE "Line" (
  id bigint PRIMARY KEY, item text NOT NULL, "orderId" bigint NOT NULL REFERENCES "Order")`;

await it('creates an order with its lines, and returns them as JSON', async () => {
  const response = await fetch(orders, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ customer: 'Ada', items: ['tea', 'milk'] }),
  });
  const created = await response.json();

  const stored = await db.$queryRaw<{ id: string; orderId: string }[]>`
    SELECT id::text, item, "orderId"::text FROM "Line" ORDER BY 1`;
  assert.equal(stored.length, 2);
  assert.deepEqual(created, { id: stored[0].orderId, customer: 'Ada', lines: stored });
  for (const { id } of [created, ...stored]) {
    assert.equal(app.get(SnowflakeService).decode(id).node, 7);
  }
  assert.deepEqual(await (await fetch(`${orders}/${created.id}`)).json(), created);
});

await it('answers a bad ID with a 400 that says what is wrong, even with no pipe', async () => {
  assert.deepEqual(await (await fetch(`${orders}/12x`)).json(), {
    statusCode: 400,
    error: 'Bad Request',
    message: 'Order.id: "12x" is not a valid ID: it must have only the digits 0 to 9.',
  });
});

await it("leases a node in the table of the schema's model", async () => {
  await db.$executeRaw`CREATE TABLE snowflake_nodes (scope text NOT NULL, name text NOT NULL,
    value text NOT NULL, CONSTRAINT snowflake_nodes_pkey PRIMARY KEY (scope, name))`;
  const ids = await createGenerator({ storeUrl: process.env.DATABASE_URL, node: 9 });
  await ids.close();
  assert.equal(await db.snowflakeNode.count({ where: { name: '9' } }), 1);
});

await it("seeds from a script that has the service's settings, and a node of its own", async () => {
  const env = { ...process.env, SNOWFLAKE_LEASE_RANGE: '7-8' };
  execFileSync(process.execPath, ['dist/src/seed.js'], { env });
  const { id } = await db.order.findFirstOrThrow({ where: { customer: 'Grace' } });
  assert.equal(app.get(SnowflakeService).decode(id).node, 8);
});

await app.close();
await db.$disconnect();
