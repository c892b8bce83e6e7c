// This file runs on the newest Prisma and, in ../../prisma-7.2, on one whose joins round IDs.
import assert from 'node:assert/strict';
import { beforeEach, describe, it } from 'node:test';
import { PrismaPg } from '@prisma/adapter-pg';
import { createGenerator } from 'nestjs-snowflake-id/core';
import { withSnowflakeIds } from 'nestjs-snowflake-id/prisma';
import { Prisma, PrismaClient } from '../generated/joins/client.js';

// With one connection, a query that left its transaction would wait for ever.
const adapter = new PrismaPg({ connectionString: process.env.DATABASE_URL, max: 1 });
const plain = new PrismaClient({ adapter, log: [{ emit: 'event', level: 'query' }] });
const queries: string[] = [];
plain.$on('query', ({ query }) => queries.push(query));

const snowflake = await createGenerator({ node: 7 });
const extend = () =>
  withSnowflakeIds(plain, snowflake, {
    cart: { id: 'generated' },
    item: { id: 'generated', cartId: 'reference' },
    offer: { itemIds: 'reference', cartId: 'reference' },
  });
const db = extend();

await plain.$executeRawUnsafe(`
  CREATE TABLE "Shop" (id int PRIMARY KEY);
  CREATE TABLE "Cart" (id bigint PRIMARY KEY, "shopId" int NOT NULL REFERENCES "Shop");
  CREATE TABLE "Item" (id bigint PRIMARY KEY, "cartId" bigint NOT NULL REFERENCES "Cart");
  CREATE TABLE "Offer" (id int PRIMARY KEY, "itemIds" bigint[], "cartId" bigint NOT NULL);
  INSERT INTO "Shop" VALUES (1)`);

// As numbers, all four are the same.
const CART = '653247040368672769';
const IDS = ['653247040368672768', '653247040368672770', '653247040368672771'];
const ITEMS = IDS.map((id) => ({ id, cartId: CART }));
const where = { id: CART };
const include = { items: { orderBy: { id: 'asc' } } } as const;
const data = { id: CART, shopId: 1, items: { create: IDS.map((id) => ({ id })) } };

const empty = () => plain.$executeRaw`TRUNCATE "Cart", "Offer" CASCADE`;
const hasJoined = () => queries.some((query) => query.includes('JSONB_BUILD_OBJECT'));

beforeEach(async () => {
  await empty();
  await db.cart.create({ data });
  queries.length = 0;
});

await describe('with relationJoins, an included ID is exact', async () => {
  await it('from every call that can include rows', async () => {
    const calls = [
      () => db.cart.findUnique({ where, include }),
      () => db.cart.findUniqueOrThrow({ where, select: include }),
      () => db.cart.findFirst({ include, relationLoadStrategy: 'join' }),
      () => db.cart.findFirstOrThrow({ include }),
      async () => (await db.cart.findMany({ include }))[0],
      () => db.cart.update({ where, data: { shopId: 1 }, include }),
      () => db.cart.upsert({ where, create: data, update: {}, include }),
      () => db.$transaction((tx) => tx.cart.findUnique({ where, include })),
      async () => (await db.$transaction([db.cart.findUnique({ where, include })]))[0],
      () => empty().then(() => db.cart.create({ data, include })),
    ];
    for (const call of calls) assert.deepEqual((await call())?.items, ITEMS);

    const withCart = { include: { cart: true } } as const;
    const rows = [
      ...(await db.item.createManyAndReturn({ data: { cartId: CART }, ...withCart })),
      ...(await db.item.updateManyAndReturn({ data: { cartId: CART }, ...withCart })),
      await db.item.delete({ where: { id: IDS[2] }, ...withCart }),
    ];
    assert.deepEqual(new Set(rows.map(({ cart }) => cart.id)), new Set([CART]));
  });

  await it('in a fluent call, and beneath a model that has no ID', async () => {
    assert.deepEqual(await db.cart.findUnique({ where }).items(include.items), ITEMS);
    const shop = await db.shop.findFirstOrThrow({ include: { carts: { include } } });
    assert.deepEqual(shop.carts, [{ id: CART, shopId: 1, items: ITEMS }]);
  });

  await it('in a list', async () => {
    await db.offer.create({ data: { id: 1, itemIds: IDS, cartId: CART } });
    const { offers } = await db.cart.findUniqueOrThrow({ where, include: { offers: true } });
    assert.deepEqual(offers[0].itemIds, IDS);
  });

  await it('and Prisma still joins wherever that is safe', async () => {
    await db.cart.findMany({ include: { shop: true, items: false } });
    assert.ok(hasJoined());

    const [{ items }] = await plain.cart.findMany({ include });
    const isExact = items.every(({ id }, i) => String(id) === IDS[i]);
    assert.equal(isExact, !Prisma.prismaVersion.client.startsWith('7.2.'));
    queries.length = 0;
    await db.cart.findMany({ include });
    assert.equal(hasJoined(), isExact);
  });
});

await it('tries the driver with one query, even from inside a transaction', async () => {
  const fresh = extend();
  await fresh.$transaction((tx) => tx.cart.findMany());
  await fresh.cart.findMany();
  assert.equal(queries.filter((query) => query.includes('9007199254740993')).length, 1);
});

await it("leaves a database that is away to Prisma's own error", async () => {
  const url = new URL(process.env.DATABASE_URL!);
  url.pathname = 'absent';
  const away = new PrismaClient({ adapter: new PrismaPg({ connectionString: url.href }) });
  const call = withSnowflakeIds(away, snowflake, { item: { id: 'generated' } }).item.findMany();
  await assert.rejects(call, { code: 'P1003' });
  await away.$disconnect();
});

await plain.$disconnect();
