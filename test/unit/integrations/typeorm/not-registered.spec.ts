// A file of its own, so that no data source in the process has been given a generator.
import { expect, it } from '@jest/globals';
import { SnowflakePrimaryColumn } from 'nestjs-snowflake-id/typeorm';
import { BeforeInsert, DataSource, Entity } from 'typeorm';
import { database, orderWith, SQLJS, startModule } from './app.js';

async function managerOf(entity) {
  return (await startModule({ imports: [database(SQLJS, [entity])] })).get(DataSource).manager;
}

// SQLite gives an integer key a row number, so it reports no error of its own.
it.each(['varchar', 'integer'])('names register() when a %s key is left empty', async (type) => {
  const Order = orderWith({ type });
  const manager = await managerOf(Order);
  for (const insert of [
    () => manager.save(Order, {}),
    () => manager.insert(Order, [{ id: '7' }, { id: null }]),
    () => manager.upsert(Order, {}, ['id']),
  ]) {
    await expect(insert()).rejects.toThrow(
      /Order\.id .* SnowflakeTypeOrmModule\.register\(\).* attachSnowflake\(\)/,
    );
  }
  expect(await manager.count(Order)).toBe(0);
});

it('stores an ID that the application sets, also in a listener', async () => {
  @Entity()
  class Order {
    @SnowflakePrimaryColumn({ type: 'varchar' }) id: string;
    @BeforeInsert() adopt() {
      this.id ??= '7';
    }
  }
  const manager = await managerOf(Order);
  await manager.insert(Order, [new Order(), { id: '8' }]);
  expect(await manager.find(Order)).toEqual([{ id: '7' }, { id: '8' }]);
});
