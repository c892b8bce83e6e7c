import { beforeEach, describe, expect, it } from '@jest/globals';
import { TypeOrmModule } from '@nestjs/typeorm';
import { SnowflakeModule } from 'nestjs-snowflake-id';
import { createBackfill, layouts } from 'nestjs-snowflake-id/core';
import { SnowflakeTypeOrmModule } from 'nestjs-snowflake-id/typeorm';
import { serve } from '../../support/nest-app.js';
import { blocksOf } from '../../unit/cli/command-line.js';
import { usePostgres } from '../cli/databases.js';
import { Order } from '../typeorm/guide/order.entity.js';
import { OrdersController } from './orders.controller.js';

const db = usePostgres();
const query = blocksOf('docs/paging.md').find(({ language }) => language === 'sql')!.code;
const MARCH = { from: '2026-03-01', to: '2026-04-01' };

// Sixty rows share each date, so pages end inside a millisecond. The oldest IDs have fewer digits.
const { idAt } = createBackfill({ node: 1 });
const [old, february, marchStart, marchEnd, april] = [
  '2012-01-01',
  '2026-02-28T23:59:59.999Z',
  '2026-03-01',
  '2026-03-31T23:59:59.999Z',
  '2026-04-01',
].map((date) => Array.from({ length: 60 }, () => idAt(date)));
const newestFirst = (...groups: string[][]) => groups.flat().reverse();

const insert = (ids: string[], session?) =>
  db.column("INSERT INTO orders (id, item) SELECT unnest($1::bigint[]), 'tea'", [ids], session);

beforeEach(async () => {
  await db.psql(`
    CREATE TABLE orders (id bigint PRIMARY KEY, item text, "customerId" bigint);
    CREATE VIEW "order" AS SELECT * FROM orders`);
  await insert([april, old, marchEnd, february, marchStart].flat());
});

/** Every ID that a client gets by following the pages to the last. */
async function readAll(page: (before?: string) => Promise<string[]>) {
  const ids: string[] = [];
  for (;;) {
    const next = await page(ids.at(-1));
    ids.push(...next);
    if (next.length !== 50 || ids.length > 1000) return ids;
  }
}

async function startRoute() {
  const { http } = await serve({
    imports: [
      SnowflakeModule.forRoot({ node: 2 }),
      TypeOrmModule.forRoot({ type: 'postgres', url: db.url, entities: [Order] }),
      SnowflakeTypeOrmModule.register(),
      TypeOrmModule.forFeature([Order]),
    ],
    controllers: [OrdersController],
  });
  const page = async (parameters: object) =>
    (await http.get('/orders').query(parameters).expect(200)).body.map(({ id }) => id);
  return { http, page };
}

describe('the route of docs/paging.md', () => {
  it('gives each row once, while new rows arrive', async () => {
    const { page } = await startRoute();
    const ids = await readAll(async (before) => {
      if (before) await insert([idAt('2026-05-01')]);
      return page({ before });
    });
    expect(ids).toEqual(newestFirst(old, february, marchStart, marchEnd, april));
  });

  it('keeps to the period, whatever the client sends as before', async () => {
    const { page } = await startRoute();
    const ids = await readAll((before) => page({ ...MARCH, before }));
    expect(ids).toEqual(newestFirst(marchStart, marchEnd));
    expect(await page({ ...MARCH, before: april.at(-1) })).toEqual(ids.slice(0, 50));
  });

  it('finds a row that is ahead of the clock only if to is left out', async () => {
    const { page } = await startRoute();
    const ahead = layouts.twitter.compose({ timestamp: Date.now() + 90_000 });
    await insert([ahead]);
    const from = Date.now() - 1000;
    expect(await page({ from })).toEqual([ahead]);
    expect(await page({ from, to: Date.now() })).toEqual([]);
  });

  it('answers 400 to a time or an ID that it cannot read', async () => {
    const { http } = await startRoute();
    await http.get('/orders?from=yesterday').expect(400);
    await http.get('/orders?before=last').expect(400);
  });
});

describe('the query of docs/paging.md', () => {
  const { gte, lt } = layouts.twitter.range(MARCH.from, MARCH.to);

  it('gives the same pages as the route', async () => {
    const ids = await readAll((before) => db.column(query, [gte, lt, before ?? lt]));
    expect(ids).toEqual(newestFirst(marchStart, marchEnd));
  });

  it('reads only the rows of a late page, through the primary key', async () => {
    await db.psql(`
      INSERT INTO orders (id) SELECT ${marchStart.at(-1)} + n FROM generate_series(1, 20000) n;
      ANALYZE orders`);
    const before = String(BigInt(gte) + 10_000n);
    const plan = await db.column(`EXPLAIN ANALYZE ${query}`, [gte, lt, before]);
    expect(plan.join('\n')).toMatch(/Index Scan Backward using orders_pkey .*actual .* rows=50\b/);
    expect(plan.join('\n')).not.toContain('Rows Removed');
  });
});

it('a job that polls by ID misses a row that commits late', async () => {
  const poll = (lastSeen: string) => db.column('SELECT id FROM orders WHERE id > $1', [lastSeen]);
  const [first, second] = [idAt('2026-06-01'), idAt('2026-06-01')];
  const slow = await db.connect();
  await slow.query('BEGIN');
  await insert([first], slow);
  await insert([second]);

  expect(await poll(april.at(-1)!)).toEqual([second]);
  await slow.query('COMMIT');
  expect(await poll(second)).toEqual([]);
  expect(await poll(april.at(-1)!)).toContain(first);
});
