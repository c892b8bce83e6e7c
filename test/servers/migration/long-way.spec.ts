import { randomUUID } from 'node:crypto';
import { symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { createGenerator, layouts } from 'nestjs-snowflake-id/core';
import { scratchShell } from '../../unit/cli/command-line.js';
import { usePostgres } from '../cli/databases.js';
import { backfillOrders } from './backfill-orders.js';
import { stepsBetween } from './guide.js';

const db = usePostgres();
const { folder, shell } = scratchShell();
symlinkSync(resolve('node_modules'), join(folder, 'node_modules')); // Commands look for `pg` there.

const steps = stepsBetween('1. Set nodes aside', 'Keep old links working');
const switchAt = steps.findIndex(({ code }) => code.includes('RENAME COLUMN id TO old_id'));
const OLD_ROWS = 12_000;

/** Runs a block as a reader would, and returns what it printed. */
async function follow({ language, code }: { language: string; code: string }) {
  if (language === 'sql') return db.psql(code);
  if (language === 'ts') return backfillOrders(await db.connect());
  const env = { DATABASE_URL: db.url, SNOWFLAKE_STORE_URL: db.url };
  const { status, stdout, stderr } = await shell(code.replaceAll('npx ', ''), env);
  expect({ status, stderr }).toMatchObject({ status: 0 });
  return stdout;
}

/** The first 10,000 rows share one date, which is more than a millisecond has IDs. */
const createTables = (keyType: string, referenceType: string, oldKey: string, rows: number) =>
  db.psql(`
    DO $$ BEGIN CREATE ROLE app LOGIN; EXCEPTION WHEN duplicate_object THEN END $$;
    CREATE TABLE orders (id ${keyType} PRIMARY KEY, created_at timestamptz NOT NULL DEFAULT now(), n int);
    CREATE TABLE order_items (order_id ${referenceType} NOT NULL REFERENCES orders ON DELETE CASCADE, n int);
    GRANT ALL ON orders, order_items TO app;
    GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO app;
    INSERT INTO orders (${oldKey && 'id,'} n, created_at) SELECT ${oldKey && `${oldKey},`} n, timestamptz '2024-01-01Z' + CASE
      WHEN n > 10000 THEN (n * 7919 % 1000) * interval '1 hour 1.5 milliseconds' ELSE '-1 day' END
      FROM generate_series(1, ${rows}) n;
    INSERT INTO order_items SELECT id, n FROM orders`);

describe('the long way', () => {
  it.each([
    ['serial', 'database', 'integer'],
    ['integer GENERATED ALWAYS AS IDENTITY', 'database', 'integer'],
    ['uuid DEFAULT gen_random_uuid()', 'database', 'uuid'],
    ['uuid', 'application', 'uuid'],
  ])('moves a key of type %s that the %s makes', async (keyType, maker, referenceType) => {
    const ownKeys = maker === 'application';
    await createTables(keyType, referenceType, ownKeys ? 'gen_random_uuid()' : '', OLD_ROWS);
    const app = await db.connect(db.url.replace(/\/\/[^@]*@/, '//app@'));
    const generator = await createGenerator({ node: 7 });

    // After each step, the release of the moment adds an order, and an item to it and to an old one.
    for (const [i, step] of steps.entries()) {
      await follow(step);
      const oldKey = ownKeys ? `'${randomUUID()}'` : 'DEFAULT';
      await app.query(`
        INSERT INTO orders (id, n) VALUES (${i < switchAt ? oldKey : generator.nextId()}, -${i + 1});
        INSERT INTO order_items (order_id, n) SELECT id, n FROM orders WHERE n IN (-${i + 1}, ${i + 1})`);
    }
    await generator.close();

    const { rows } = await app.query('SELECT * FROM orders ORDER BY created_at, old_id');
    expect(rows).toHaveLength(OLD_ROWS + steps.length);
    expect(rows.filter(({ old_id }) => old_id !== null)).toHaveLength(OLD_ROWS + switchAt);
    const old = rows
      .slice(0, OLD_ROWS)
      .map(({ id, created_at }) => ({ ...layouts.twitter.decode(id), created_at }));
    expect(old.filter(({ id }, i) => i > 0 && BigInt(id) <= BigInt(old[i - 1].id))).toEqual([]);
    expect(new Set(old.map(({ timestamp, created_at }) => timestamp - created_at))).toEqual(
      new Set([0, 1, 2]),
    );
    expect(new Set(old.map(({ node }) => node))).toEqual(new Set([1023]));

    expect(
      await db.column(
        'SELECT count(*) FROM order_items i JOIN orders o ON o.id = i.order_id AND o.n = i.n',
      ),
    ).toEqual([String(OLD_ROWS + 2 * steps.length)]);
    await expect(app.query('INSERT INTO order_items (order_id) VALUES (1)')).rejects.toThrow(
      'foreign key',
    );
    await app.query('DELETE FROM orders WHERE n IN (1, -1)');
    expect(await db.column('SELECT * FROM order_items WHERE n IN (1, -1)')).toEqual([]);
  });

  it('keeps replicas off the nodes of the database and the backfill', async () => {
    expect(await follow(steps[0])).toMatch(/1023 .* The store has no record of earlier use/);
    const options = { storeUrl: db.url, lease: { range: [1021, 1023] as [number, number] } };
    const replica = await createGenerator(options);
    try {
      expect(layouts.twitter.decode(replica.nextId()).node).toBe(1021);
      await expect(createGenerator(options)).rejects.toMatchObject({ code: 'SNOWFLAKE_LEASE' });
    } finally {
      await replica.close();
    }
  });
});
