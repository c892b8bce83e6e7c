import { describe, expect, it } from '@jest/globals';
import { Controller, Post } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { SnowflakeId, SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { createTestSnowflakeService, SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { planModels } from '../../../lib/integrations/prisma/models.js';
import { START } from '../../support/clocked-generator.js';
import { compile, fromDotEnv } from '../../support/nest-app.js';
import { orderWith, SQLJS, start } from '../integrations/typeorm/app.js';
import { layout } from '../../support/shards/layout.js';

const dotEnv = (shard: string) =>
  fromDotEnv(
    `SNOWFLAKE_LAYOUT=timestamp:41,worker:6,sequence:8,${shard}\r\nSNOWFLAKE_EPOCH=2025-01-01\r\nSNOWFLAKE_NODE=3\r\n`,
  );

describe('SNOWFLAKE_LAYOUT', () => {
  it.each(['shard:8=?', ' shard : 8 = ? '])('takes %j as a per-ID field', async (text) => {
    const snowflake = (await compile({ imports: [dotEnv(text)] })).get(SnowflakeService);
    expect(snowflake.layout.fields).toEqual(layout.fields);
    const id = snowflake.with({ shard: 200 }).nextId();
    expect(snowflake.decode(id).fields).toEqual({ worker: 3, shard: 200 });
  });
});

describe('the testing module', () => {
  const first = layout.compose({ timestamp: START, fields: { shard: 5 } });

  it('gives the same ID on every run, in each of its three forms', async () => {
    const application = Test.createTestingModule({ imports: [dotEnv('shard:8=?')] });
    const services = [
      createTestSnowflakeService({ layout }),
      (await compile({ imports: [SnowflakeTestingModule.forRoot({ layout })] })).get(
        SnowflakeService,
      ),
      (await compile(SnowflakeTestingModule.override(application))).get(SnowflakeService),
    ];
    expect(services.map((each) => each.with({ shard: 5 }).nextId())).toEqual([first, first, first]);
    for (const each of services) expect(() => each.nextId()).toThrow('needs its own { shard }');
  });
});

describe('what cannot know the shard', () => {
  it('stops start-up: @SnowflakeId() on a parameter', async () => {
    @Controller()
    class OrdersController {
      @Post()
      create(@SnowflakeId() id: string) {
        return id;
      }
    }
    const imports = [SnowflakeModule.forRoot({ layout, node: 1 })];
    await expect(compile({ imports, controllers: [OrdersController] })).rejects.toThrow(
      /OrdersController.create\(\) cannot be given an ID.* call snowflake.with\({ shard }\).nextId\(\)/,
    );
  });

  it('stops start-up: a key that Prisma fills, but not one that the application sets', () => {
    const id = { name: 'id', kind: 'scalar', type: 'BigInt' };
    const schema = [{ name: 'Order', fields: [id], foreignKeys: [], lists: [] }];
    const [sharded, plain] = [createTestSnowflakeService({ layout }), createTestSnowflakeService()];
    const plan = (generator, role) => () => planModels(schema, generator, { order: { id: role } });
    expect(plan(sharded, 'generated')).toThrow(/^Order.id cannot be given an ID.* as 'reference'/);
    expect(plan(plain, sharded)).toThrow('Order.id cannot be given an ID');
    expect(plan(sharded, 'reference')).not.toThrow();
    expect(plan(sharded, plain)).not.toThrow();
  });

  it('refuses an empty property in assignIds', () => {
    class Order {
      @SnowflakeId() id: string;
    }
    const snowflake = createTestSnowflakeService({ layout });
    expect(() => snowflake.assignIds(new Order())).toThrow('Order.id cannot be given an ID');
  });

  it('refuses a TypeORM row without a key, and stores one that has it', async () => {
    const { manager } = await start(SQLJS, [orderWith({ type: 'varchar' })], { layout });
    const id = createTestSnowflakeService({ layout }).with({ shard: 5 }).nextId();
    await expect(manager.save('Order', [{ id }, {}])).rejects.toThrow(
      /^Order.id cannot be given an ID.* Set the property yourself/,
    );
    expect(await manager.count('Order')).toBe(0);
    await manager.save('Order', { id });
    expect(await manager.find('Order')).toEqual([{ id }]);
  });
});
