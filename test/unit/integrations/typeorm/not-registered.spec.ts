// A file of its own, so that no data source in the process has been given a generator.
import { describe, expect, it } from '@jest/globals';
import { SnowflakePrimaryColumn } from 'nestjs-snowflake-id/typeorm';
import { BeforeInsert, DataSource, Entity } from 'typeorm';
import { useCleanup } from '../../../support/cleanup.js';
import { database, orderWith, SQLJS, startModule } from './app.js';

const later = useCleanup();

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

describe('a script with no generator', () => {
  const ids = ['2138482175853465600', '2138482175853465601'];
  async function open(type) {
    const Order = orderWith({ type });
    const options = { type: 'sqljs', entities: [Order], synchronize: true } as const;
    const { manager } = later(await new DataSource(options).initialize(), (it) => it.destroy());
    await manager.query(`INSERT INTO orders VALUES (${ids[0]}), (${ids[1]})`);
    return { Order, manager };
  }

  it('cannot delete a neighbour with +id, or every row with a bigint', async () => {
    const { Order, manager } = await open('varchar');
    await expect(manager.delete(Order, +ids[1])).rejects.toThrow(/rounded/);
    await expect(manager.query('DELETE FROM orders WHERE id = ?', [+ids[1]])).rejects.toThrow(
      /rounded/,
    );
    await manager.delete(Order, BigInt(ids[1]));
    expect(await manager.find(Order)).toEqual([{ id: ids[0] }]);
  });

  it('is given no ID that the driver has rounded', async () => {
    const { Order, manager } = await open('bigint');
    await expect(manager.find(Order)).rejects.toThrow(/rounded/);
  });
});
