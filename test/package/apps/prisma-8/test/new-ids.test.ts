import assert from 'node:assert/strict';
import { it, type TestContext } from 'node:test';
import { Logger } from '@nestjs/common';
import postgres from '@prisma/orm-postgres/runtime';
import { contractFromJson } from '@prisma/orm-postgres/static';
import { createGenerator, defineLayout } from 'nestjs-snowflake-id/core';
import { withSnowflakeIds as forPrisma7 } from 'nestjs-snowflake-id/prisma';
import { withSnowflakeIds } from 'nestjs-snowflake-id/prisma-8';
import type { Contract } from '../src/contract.js';
import contract from '../src/contract.json' with { type: 'json' };
import { createDatabase } from '../src/database.js';

Logger.overrideLogger(false);

function open(test: TestContext, generator: Parameters<typeof createDatabase>[0]) {
  const db = createDatabase(generator);
  test.after(() => db.close());
  return db;
}

const layoutOf = (tickMs: number, timestamp: number, sequence: number) =>
  defineLayout({
    epoch: '2020-01-01',
    tickMs,
    fields: [
      { name: 'timestamp', bits: timestamp },
      { name: 'node', bits: 10 },
      { name: 'sequence', bits: sequence },
    ],
  });

await it('waits for as many ticks as an insert needs, and keeps the order of its rows', async (test) => {
  const generator = await createGenerator({ layout: layoutOf(250, 41, 2), node: 1 });
  const rows = Array.from({ length: 13 }, (_, i) => ({ customer: `slow ${10 + i}` }));
  const { Order } = open(test, generator).orm.public;
  await Order.createAndCount(rows);
  const stored = Order.where((order) => order.customer.like('slow %')).select('customer');
  assert.deepEqual(await stored.orderBy((order) => order.id.asc()).all(), rows);
});

await it('fails with a 503 and writes nothing, if no ID can be issued', async (test) => {
  const generator = await createGenerator({ node: 2 });
  const id = generator.nextId();
  await generator.close();
  const { Order } = open(test, generator).orm.public;
  await assert.rejects(Order.create({ customer: 'closed' }), { status: 503 });
  await assert.rejects(
    Order.create({ id, customer: 'closed', lines: (lines) => lines.create({ item: 'tea' }) }),
    { status: 503 },
  );
  assert.equal(await Order.first({ customer: 'closed' }), null);
});

await it('refuses a layout with shards, but only if it would have to make an ID', async () => {
  const layout = defineLayout({
    epoch: '2020-01-01',
    fields: [
      { name: 'timestamp', bits: 41 },
      { name: 'node', bits: 6 },
      { name: 'sequence', bits: 10 },
      { name: 'shard', bits: 6, perId: true },
    ],
  });
  const generator = await createGenerator({ layout, node: 3 });
  assert.throws(
    () => withSnowflakeIds({ contract }, generator),
    /Order.id .* Remove its @onCreate/,
  );
  assert.ok(withSnowflakeIds({ contract: { ...contract, execution: undefined } }, generator));
});

await it('refuses what is no generator, and a layout that is too wide', async () => {
  const wide = createGenerator({ layout: layoutOf(1, 48, 22), node: 4 });
  // @ts-expect-error
  assert.throws(() => withSnowflakeIds({ contract }, wide), /an awaited createGenerator/);
  const generator = await wide;
  assert.throws(() => withSnowflakeIds({ contract }, generator), /IDs of 80 bits/);
});

await it('refuses a foreign key to an ID that was left a BigInt', async () => {
  const generator = await createGenerator({ node: 5 });
  const changed = structuredClone(contract);
  changed.storage.namespaces.public.entries.table.Line.columns.orderId.codecId = 'pg/int8@1';
  assert.throws(() => withSnowflakeIds({ contract: changed }, generator), {
    name: 'SnowflakeConfigError',
    message: /^Line.orderId is a foreign key to Order.id, .* the type snowflake.Id.$/,
  });
});

await it('refuses an ID in a composite type, where it would be a JSON number', async () => {
  const generator = await createGenerator({ node: 9 });
  const changed = structuredClone(contract);
  const { id } = changed.domain.namespaces.public.models.Order.fields;
  const valueObject = { Ref: { fields: { id } } };
  Object.assign(changed.storage.namespaces.public.entries, { valueObject });
  assert.throws(() => withSnowflakeIds({ contract: changed }, generator), /Ref.id .* type String/);
});

await it('says what to write, if it is given a client in place of options', async (test) => {
  const generator = await createGenerator({ node: 6 });
  const db = open(test, generator);
  assert.throws(() => withSnowflakeIds(db as never, generator), /postgres\(withSnowflakeIds/);
  // @ts-expect-error
  assert.throws(() => forPrisma7(db, generator, {}), /"nestjs-snowflake-id\/prisma-8"/);
});

await it("keeps the application's own middleware", async (test) => {
  const seen: string[] = [];
  const db = postgres(
    withSnowflakeIds(
      {
        contract: contractFromJson<Contract>(contract),
        url: process.env.DATABASE_URL,
        mode: 'strict',
        middleware: [{ name: 'log', beforeEncode: (plan) => void seen.push(plan.sql) }],
      },
      await createGenerator({ node: 8 }),
    ),
  );
  test.after(() => db.close());
  await db.orm.public.Order.create({ customer: 'logged' });
  assert.match(seen.join(), /INSERT INTO/);
});
