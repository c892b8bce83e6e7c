import { describe, expect, it } from '@jest/globals';
import { Global, Inject, Injectable, Module } from '@nestjs/common';
import { getDataSourceToken } from '@nestjs/typeorm';
import { layouts, SnowflakeId, SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { SnowflakePrimaryColumn, SnowflakeTypeOrmModule } from 'nestjs-snowflake-id/typeorm';
import { BeforeInsert, Column, DataSource, Entity } from 'typeorm';
import { database, orderWith, SQLJS, start, startModule } from './app.js';

const Order = orderWith({ type: 'varchar' });
const nodeOf = (id) => layouts.twitter.decode(id).node;

describe('SnowflakeTypeOrmModule', () => {
  it('fills each column from its own generator, in each data source', async () => {
    @Entity()
    class Event {
      @SnowflakePrimaryColumn({ type: 'varchar', generator: 'events' }) id: string;
      @SnowflakeId() @Column() traceId: string;
    }
    const app = await startModule({
      imports: [
        SnowflakeTypeOrmModule.register(),
        SnowflakeTypeOrmModule.register({ dataSource: 'log' }),
        database(SQLJS, [Order]),
        database({ ...SQLJS, name: 'log' }, [Event]),
        SnowflakeModule.forRoot({ node: 101 }),
        SnowflakeModule.forRoot({ name: 'events', node: 102, isGlobal: false }),
      ],
    });
    const order = await app.get(DataSource).manager.save(Order, {});
    const event = await app.get(getDataSourceToken('log')).manager.save(Event, {});
    expect([order.id, event.id, event.traceId].map(nodeOf)).toEqual([101, 102, 101]);
  });

  function seedingModule(entity) {
    @Injectable()
    class Seeder {
      constructor(@Inject(DataSource) private readonly dataSource) {}
      async onModuleInit() {
        await this.dataSource.manager.insert(entity, {});
      }
    }
    // A global module's hooks come first.
    @Global()
    @Module({ providers: [Seeder] })
    class SeedModule {}
    return {
      imports: [
        SeedModule,
        database(SQLJS, [entity]),
        SnowflakeModule.forRoot({ node: 103 }),
        SnowflakeTypeOrmModule.register(),
      ],
    };
  }

  it("fills rows that another module's onModuleInit inserts", async () => {
    const app = await startModule(seedingModule(Order));
    const [{ id }] = await app.get(DataSource).manager.find(Order);
    expect(nodeOf(id)).toBe(103);
  });

  it('checks a column before such an early insert', async () => {
    await expect(startModule(seedingModule(orderWith({})))).rejects.toThrow(/would be rounded/);
  });

  it('fills rows that a factory inserts, if it injects the generator', async () => {
    const app = await startModule({
      imports: seedingModule(Order).imports.slice(1),
      providers: [
        {
          provide: 'first',
          inject: [DataSource, SnowflakeService],
          useFactory: ({ manager }) => manager.save(Order, {}),
        },
      ],
    });
    expect(nodeOf(app.get('first').id)).toBe(103);
  });

  it('says what to do when a factory inserts before the generator has started', async () => {
    const failure = startModule({
      imports: [
        database(SQLJS, [Order]),
        SnowflakeModule.forRootAsync({ useFactory: () => new Promise(() => {}) }),
        SnowflakeTypeOrmModule.register(),
      ],
      providers: [
        {
          provide: 'first',
          inject: [DataSource],
          useFactory: ({ manager }) => manager.save(Order, {}),
        },
      ],
    });
    await expect(failure).rejects.toThrow(/has not started yet\. Insert from onModuleInit/);
  });

  it('fills after a manual initialization, and after a reconnect', async () => {
    const dataSource = await start({ ...SQLJS, manualInitialization: true }, [Order], {
      node: 104,
    });
    await dataSource.initialize();
    expect(nodeOf((await dataSource.manager.save(Order, {})).id)).toBe(104);
    await dataSource.destroy();
    await dataSource.initialize();
    expect(nodeOf((await dataSource.manager.save(Order, {})).id)).toBe(104);
  });

  it('checks columns at a manual initialization', async () => {
    const dataSource = await start({ ...SQLJS, manualInitialization: true }, [orderWith({})]);
    await expect(dataSource.initialize()).rejects.toThrow(/would be rounded/);
  });

  it('keeps an ID that a listener sets', async () => {
    @Entity()
    class Legacy {
      @SnowflakePrimaryColumn({ type: 'varchar' }) id: string;
      @BeforeInsert() adopt() {
        this.id ??= '7';
      }
    }
    const { manager } = await start(SQLJS, [Legacy]);
    expect(await manager.save(new Legacy())).toEqual({ id: '7' });
    await manager.clear(Legacy);
    expect((await manager.insert(Legacy, new Legacy())).identifiers).toEqual([{ id: '7' }]);
  });

  it.each(['unshift', 'push'])('fills after a subscriber that is added with %s', async (add) => {
    const { manager, subscribers } = await start(SQLJS, [Order]);
    await manager.insert(Order, {});
    const seen = [];
    const note = ({ entity }) => void seen.push(entity.id);
    subscribers[add]({ beforeInsert: note, afterInsert: note });
    const { identifiers } = await manager.insert(Order, {});
    expect(seen).toEqual([undefined, identifiers[0].id]);
  });

  it('leaves no promise unhandled when one row gets no ID and the next has a bad one', async () => {
    let now = Date.now();
    const { manager } = await start(SQLJS, [Order], { clock: () => now });
    now = layouts.twitter.expiresAt.getTime();
    await expect(manager.insert(Order, [{}, { id: '007' }])).rejects.toThrow(/leading zero/);
    expect(await manager.count(Order)).toBe(0);
  });

  it('stores nothing when no ID can be issued', async () => {
    let now = Date.now();
    const { manager } = await start(SQLJS, [Order], { clock: () => now });
    now = layouts.twitter.expiresAt.getTime();
    await expect(manager.save(Order, [{}, {}])).rejects.toMatchObject({
      status: 503,
      cause: { code: 'SNOWFLAKE_LAYOUT_EXPIRED' },
    });
    expect(await manager.count(Order)).toBe(0);
  });
});
