import assert from 'node:assert/strict';
import { it } from 'node:test';
import { eq, getTableName, type Column } from 'drizzle-orm';
import { bigint, customType, mysqlTable } from 'drizzle-orm/mysql-core';
import { drizzle } from 'drizzle-orm/mysql2';
import { createPool } from 'mysql2/promise';

// The column of snowflake-column.ts, with `customType` from mysql-core.
const snowflakeColumn = customType<{ data: string; driverData: string | number }>({
  dataType: () => 'bigint',
  fromDriver(this: Column, value) {
    if (typeof value === 'string') return value;
    const column = `${getTableName(this.table)}.${this.name}`;
    throw new Error(`${column} was read as a number, which rounds an ID. Select it as text.`);
  },
});
const orders = mysqlTable('orders', { id: snowflakeColumn().primaryKey() });

const pool = createPool({
  uri: process.env.MYSQL_URL,
  supportBigNumbers: true,
  bigNumberStrings: true,
});
const db = drizzle(pool);

// A key from before Snowflake IDs, and two IDs that round to the same number.
const ids = ['42', '653247040368672769', '653247040368672770'];
await db.execute('CREATE TABLE orders (id bigint PRIMARY KEY)');
await db.insert(orders).values(ids.map((id) => ({ id })));

await it('keeps every digit with both options, and finds only the row that was asked for', async () => {
  const rows = await db.select().from(orders).orderBy(orders.id);
  assert.deepEqual(
    rows.map(({ id }) => id),
    ids,
  );
  assert.deepEqual(await db.select().from(orders).where(eq(orders.id, ids[1])), [{ id: ids[1] }]);
});

for (const options of [{}, { supportBigNumbers: true }, { bigNumberStrings: true }]) {
  await it(`throws with only the options ${JSON.stringify(options)}`, async (t) => {
    const other = createPool({ uri: process.env.MYSQL_URL, ...options });
    t.after(() => other.end());
    await assert.rejects(drizzle(other).select().from(orders), /orders\.id was read as a number/);
  });
}

await it("rounds in silence without them, in Drizzle's own bigint column", async (t) => {
  const other = createPool({ uri: process.env.MYSQL_URL });
  t.after(() => other.end());
  const plain = mysqlTable('orders', { id: bigint({ mode: 'bigint' }) });
  const rows = await drizzle(other).select().from(plain).orderBy(plain.id);
  assert.deepEqual(rows.slice(1), [{ id: 653247040368672768n }, { id: 653247040368672768n }]);
});

await pool.end();
