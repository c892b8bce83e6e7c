import { setTimeout } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, describe, expect, it } from '@jest/globals';
import {
  defineLayout,
  LeaseError,
  postgresStore,
  SnowflakeModule,
  SnowflakeService,
} from 'nestjs-snowflake-id';
import { SnowflakePrimaryColumn, SnowflakeTypeOrmModule } from 'nestjs-snowflake-id/typeorm';
import pg from 'pg';
import { Column, DataSource, Entity } from 'typeorm';
import { startPostgres } from '../../support/servers.js';
import {
  database,
  expectRoundTrip,
  orderWith,
  start,
  startModule,
} from '../../unit/integrations/typeorm/app.js';
import { describeInsertPaths } from '../../unit/integrations/typeorm/insert-paths.js';
import { describeRelations } from '../../unit/integrations/typeorm/relations.js';

let server;
beforeAll(async () => {
  server = await startPostgres();
});
afterAll(() => server?.stop());

const postgres = (options = {}) => ({ type: 'postgres', url: server.url, ...options });
const parsing = (oid, parse) => {
  const getTypeParser = (asked) => (asked === oid ? parse : pg.types.getTypeParser(asked));
  return postgres({ extra: { types: { getTypeParser } } });
};

describeInsertPaths('PostgreSQL', postgres);
describeInsertPaths('PostgreSQL with sonyflake', postgres, { generator: { layout: 'sonyflake' } });
describeInsertPaths('PostgreSQL that parses int8 as a bigint', () => parsing(20, BigInt));
describeRelations('PostgreSQL', postgres);

describe('PostgreSQL settings and column types', () => {
  afterEach(() => {
    pg.defaults.parseInt8 = false;
  });

  it('refuses parseInt8', async () => {
    await expect(start(postgres({ parseInt8: true }), [orderWith({})])).rejects.toThrow(
      /Order\.id .* would be rounded\. Remove parseInt8/,
    );
  });

  it('refuses a type parser that was set for the whole process', async () => {
    pg.types.setTypeParser(20, Number);
    await expect(start(postgres(), [orderWith({})])).rejects.toThrow(/type parser .*OID 20/);
  });

  it('refuses a numeric parser only where an ID column is numeric', async () => {
    await expectRoundTrip(parsing(1700, parseFloat), {});
    await expect(
      start(parsing(1700, parseFloat), [orderWith({ type: 'numeric' })]),
    ).rejects.toThrow(/OID 1700/);
  });

  it('accepts parseInt8 with safe53, and loads strings', async () => {
    await expectRoundTrip(postgres({ parseInt8: true }), {}, { layout: 'safe53' });
  });

  it.each([
    [{ type: 'int' }, /integer, which is too small.* Use \{ type: 'bigint' \}/],
    [{ type: 'double precision' }, /double precision, which does not keep/],
    [{ type: 'char', length: 20 }, /character, which does not keep/],
    [{ type: 'uuid' }, /uuid, which does not keep/],
    [{ type: 'varchar', length: 18 }, /varying\(18\), which is too small/],
    [{ type: 'decimal', precision: 18 }, /numeric\(18\), which is too small/],
    [{ type: 'decimal', precision: 30, scale: 2 }, /numeric\(30,2\), which does not keep/],
  ])('refuses %j', async (column, message) => {
    await expect(start(postgres(), [orderWith(column)])).rejects.toThrow(message);
  });

  it.each([
    ['twitter', { type: 'int8' }],
    ['twitter', { type: 'varchar', length: 19 }],
    ['twitter', { type: 'decimal', precision: 19 }],
    ['boundary', { type: 'decimal', precision: 39 }],
    ['boundary', { type: 'numeric' }],
  ])('keeps every digit of %s in %j', async (layout, column) => {
    await expectRoundTrip(postgres(), column, { layout });
  });

  it('reports the stored ID from an upsert that is given returning', async () => {
    @Entity()
    class User {
      @SnowflakePrimaryColumn() id: string;
      @Column({ unique: true }) email: string;
    }
    const users = (await start(postgres(), [User])).getRepository(User);
    const email = 'a@example.com';
    const { id } = await users.save({ email });
    const result = await users.upsert({ email }, { conflictPaths: ['email'], returning: ['id'] });
    expect(result.identifiers).toEqual([{ id }]);
  });
});

describe('a store on the same data source, with one connection', () => {
  const Order = orderWith({});

  async function startLeased(options) {
    const app = await startModule({
      imports: [
        database(postgres({ poolSize: 1 }), [Order]),
        SnowflakeModule.forRootAsync({
          inject: [DataSource],
          useFactory: (dataSource) => ({ ...options, store: postgresStore(dataSource) }),
        }),
        SnowflakeTypeOrmModule.register(),
      ],
    });
    return { manager: app.get(DataSource).manager, snowflake: app.get(SnowflakeService) };
  }

  it('fills rows in a transaction that holds the connection for longer than the lease', async () => {
    const { manager, snowflake } = await startLeased({ lease: { durationMs: 1200 } });
    await manager.transaction(async (inside) => {
      const { ceiling } = snowflake.status().lease;
      while (Date.now() <= ceiling) await setTimeout(50);
      await inside.save(Order, [{}, {}]);
    });
    await Promise.all(Array.from({ length: 50 }, () => manager.save(Order, {})));
    expect(await manager.count(Order)).toBe(52);
  });

  it('fails, and then recovers, when a transaction outruns the blocks of a counter', async () => {
    const layout = defineLayout({ name: 'counter', fields: [{ name: 'sequence', bits: 10 }] });
    const { manager, snowflake } = await startLeased({ layout, lease: { durationMs: 1200 } });
    const rows = () => Array.from({ length: 200 }, () => ({}));
    await expect(manager.save(Order, rows())).rejects.toMatchObject({
      status: 503,
      cause: expect.any(LeaseError),
    });
    while (snowflake.status().lease.state !== 'held') await setTimeout(50);
    await manager.insert(Order, rows());
    expect(await manager.count(Order)).toBe(200);
  });
});
