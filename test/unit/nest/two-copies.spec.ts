// In a pnpm workspace, an application and a library that it imports can each load their own copy.
import { describe, expect, it, jest } from '@jest/globals';
import * as common from '@nestjs/common';
import * as nestCore from '@nestjs/core';
import * as terminus from '@nestjs/terminus';
import { Test } from '@nestjs/testing';
import * as ours from 'nestjs-snowflake-id';
import { IsPublicId } from 'nestjs-snowflake-id/class-validator';
import { ManualClock, SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { compile, serve, switchableStore } from '../../support/nest-app.js';
import { ID, PUBLIC_ID, SECRET } from '../public-id/plain-format.js';

const { Controller, Get, Module, Param } = common;

// Made before the second copy is loaded, as a module in a file of its own would be.
const early = ours.SnowflakeModule.forRoot({ node: 5, layout: 'safe53' });

// The copies share Nest, which is a peer dependency.
jest.resetModules();
jest.unstable_mockModule('@nestjs/common', () => common);
jest.unstable_mockModule('@nestjs/core', () => nestCore);
jest.unstable_mockModule('@nestjs/terminus', () => terminus);
const theirs = await import('nestjs-snowflake-id');
const theirTesting = await import('nestjs-snowflake-id/testing');
const { SnowflakeHealthIndicator } = await import('nestjs-snowflake-id/terminus');

describe('with two copies of the package', () => {
  it('has two copies to test', () => {
    expect(theirs.SnowflakeService).not.toBe(ours.SnowflakeService);
  });

  it("takes the other's public ID types and layouts, and answers 400 to a wrong ID", async () => {
    const OrderId = theirs.definePublicId({ prefix: 'ord' });
    const layout = theirs.layouts.twitter;
    @Controller()
    class OrdersController {
      @Get('public/:id')
      byPublicId(@Param('id', new ours.ParsePublicIdPipe(OrderId)) id: string) {
        return id;
      }

      @Get('raw/:id')
      byId(@Param('id', new ours.ParseSnowflakePipe({ layout })) id: string) {
        return id;
      }
    }
    const imports = [ours.PublicIdModule.forRoot({ ids: [OrderId], keys: SECRET, guard: false })];
    const { http } = await serve({ imports, controllers: [OrdersController] });
    expect(IsPublicId(OrderId)).toEqual(expect.any(Function));
    await http.get(`/public/${PUBLIC_ID}`).expect(200, ID);
    await http.get(`/raw/${ID}`).expect(200, ID);
    await http.get(`/public/${ID}`).expect(400);
    await http.get('/raw/x').expect(400);
  });

  it("knows the other's errors by instanceof, and nothing else", () => {
    const error = new theirs.LeaseError('No node is free.');
    const classes = [ours.SnowflakeError, ours.LeaseError, ours.SnowflakeConfigError];
    expect(classes.map((type) => error instanceof type)).toEqual([true, true, false]);
    expect({ code: error.code } instanceof ours.LeaseError).toBe(false);
  });

  it("injects the service into the other's providers, decorator, pipes and health check", async () => {
    @Controller()
    class LibraryController {
      constructor(
        @common.Inject(theirs.SnowflakeService) private readonly snowflake,
        @common.Inject(SnowflakeHealthIndicator) private readonly health,
      ) {}

      @Get('new')
      async create(@theirs.SnowflakeId() id: string) {
        const { snowflake } = await this.health.isHealthy();
        return [this.snowflake.decode(id).node, snowflake.status];
      }

      @Get(':id')
      find(@Param('id', theirs.ParseSnowflakePipe) _id: string) {}
    }
    @Module({
      imports: [terminus.TerminusModule],
      controllers: [LibraryController],
      providers: [SnowflakeHealthIndicator],
    })
    class LibraryModule {}

    const { app, http } = await serve({ imports: [early, LibraryModule] });
    await http.get('/new').expect(200, [5, 'up']);
    await http.get(`/${ID}`).expect(400, /safe53/);
    await app.get(ours.SnowflakeService).close();
    await http.get('/new').expect(503);
  });

  it('gives each copy its own service, if each registers a default generator', async () => {
    const imports = [ours, theirs].map((copy, node) => copy.SnowflakeModule.forRoot({ node }));
    @Module({
      providers: [ours, theirs].map(({ SnowflakeService }, i) => ({
        provide: `node ${i}`,
        inject: [SnowflakeService],
        useFactory: (snowflake) => snowflake.status().node,
      })),
    })
    class UserModule {}
    const app = await compile({ imports: [...imports, UserModule] });
    expect([app.get('node 0'), app.get('node 1')]).toEqual([0, 1]);
  });

  it("overrides the other's generators and keys in a test", async () => {
    const store = switchableStore();
    const OrderId = theirs.definePublicId({ prefix: 'ord' });
    const imports = [
      theirs.SnowflakeModule.forRoot({ store }),
      theirs.SnowflakeModule.forRoot({ store, name: 'events' }),
      theirs.PublicIdModule.forRoot({ ids: [OrderId], keys: '' }),
    ];
    const options = { clock: new ManualClock(), generators: { events: { node: 7 } } };
    const app = await compile(
      SnowflakeTestingModule.override(Test.createTestingModule({ imports }), options),
    );
    expect(app.get(ours.getSnowflakeToken('events')).status().node).toBe(7);
    expect([store.calls, OrderId.encode(ID)]).toEqual([0, PUBLIC_ID]);
  });

  it("follows the other's manual clock", () => {
    const [clock, onEvent] = [new ManualClock(), jest.fn()];
    theirTesting.createTestSnowflakeService({ clock, onEvent });
    clock.advance(-5000);
    expect(onEvent).toHaveBeenCalledWith(expect.objectContaining({ type: 'clock-regression' }));
  });
});
