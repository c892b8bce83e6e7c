import { afterEach, describe, expect, it, jest } from '@jest/globals';
import { Controller, Get, Module } from '@nestjs/common';
import { ConfigModule, ConfigService } from '@nestjs/config';
import { Test } from '@nestjs/testing';
import {
  ClockRegressionError,
  defineLayout,
  GeneratorClosedError,
  getSnowflakeToken,
  layouts,
  optionsFromConfig,
  SnowflakeId,
  SnowflakeModule,
  SnowflakeService,
} from 'nestjs-snowflake-id';
import {
  createTestSnowflakeService,
  ManualClock,
  SnowflakeTestingModule,
} from 'nestjs-snowflake-id/testing';
import { isAscending, tinyLayout } from '../../support/clocked-generator.js';
import { compile, serve } from '../../support/nest-app.js';

const counter = defineLayout({
  fields: [
    { name: 'sequence', bits: 52 },
    { name: 'server', bits: 1 },
  ],
});

async function service(options?) {
  const app = await compile({ imports: [SnowflakeTestingModule.forRoot(options)] });
  return app.get(SnowflakeService);
}

afterEach(() => void jest.useRealTimers());

describe('SnowflakeTestingModule.forRoot', () => {
  it('needs no options, and gives IDs that a snapshot can hold', async () => {
    expect((await service()).nextIds(2)).toEqual(['2006515713438646272', '2006515713438646273']);
  });

  it.each(Object.values(layouts))(
    'starts $name at the tick of now, in every module',
    async (layout) => {
      const now = '2030-05-06T07:08:09Z';
      const expected = [0, 1].map((sequence) => layout.compose({ timestamp: now, sequence }));
      expect((await service({ layout, now })).nextIds(2)).toEqual(expected);
      expect((await service({ layout, now })).nextIds(2)).toEqual(expected);
    },
  );

  it('counts from 1 in a layout without a timestamp, with no store', async () => {
    const ids = await service({ layout: counter, node: 1 });
    expect(ids.nextIds(3)).toEqual(['3', '5', '7']);
    expect(ids.nextIds(50_000).at(-1)).toBe('100007');
    expect(ids.status()).toMatchObject({ canIssue: true, expiresAt: null });
  });

  it.each([1, 1000, 3_600_000])('runs through ticks of %i ms under fake timers', async (tickMs) => {
    jest.useFakeTimers();
    const layout = tinyLayout(tickMs, 30);
    const ids = await service({ layout });
    const issued = [...ids.nextIds(50), ids.nextId(), ...(await ids.nextIdsAsync(50))];
    expect(isAscending(issued)).toBe(true);
    expect(layout.decode(issued[100]).timestamp - layout.decode(issued[0]).timestamp).toBe(
      25 * tickMs,
    );
    expect(jest.getTimerCount()).toBe(0);
  });

  it('repeats even the random starts of spreadSequence', async () => {
    const run = async () => {
      const clock = new ManualClock();
      const ids = await service({ clock, spreadSequence: true });
      return Array.from(
        { length: 20 },
        () => (clock.advance(1), ids.decode(ids.nextId()).sequence),
      );
    };
    const first = await run();
    expect(new Set(first).size).toBeGreaterThan(10);
    expect(await run()).toEqual(first);
  });

  it.each(['2026-01-01', '2040-01-01'])(
    'finds a time for a layout whose epoch is %s',
    async (epoch) => {
      const ids = await service({ epoch });
      expect(ids.decode(ids.nextId()).timestamp).toBe(Date.parse(epoch) + 1);
    },
  );

  it('gives no ID twice when it is imported twice', async () => {
    const imports = [1, 2].map(() => SnowflakeTestingModule.forRoot());
    const both = (await compile({ imports })).get(SnowflakeService, { each: true });
    const issued = both.flatMap((ids) => ids.nextIds(5000));
    expect(new Set(issued).size).toBe(10_000);
  });

  it('refuses IDs once the module is closed', async () => {
    const app = await compile({ imports: [SnowflakeTestingModule.forRoot()] });
    await app.close();
    expect(() => app.get(SnowflakeService).nextId()).toThrow(GeneratorClosedError);
  });

  it.each([
    [{ store: {} }, 'Unknown SnowflakeTestingModule.forRoot option "store"'],
    [{ now: '01/02/2026' }, 'ambiguous or not a time'],
    [{ clock: () => 0 }, 'must be a ManualClock'],
    [{ now: 0, clock: new ManualClock() }, 'Both now and clock'],
    [{ now: '2000-01-01' }, 'in the future'],
    [{ node: 1024 }, 'node is 1024'],
  ])('refuses %j', (options, message) => expect(service(options)).rejects.toThrow(message));
});

describe('createTestSnowflakeService', () => {
  it('gives the IDs of the testing module, at once and with no timer', async () => {
    const options = { layout: 'sonyflake', node: 7, now: '2027-02-03' } as const;
    const expected = (await service(options)).nextIds(300);
    jest.useFakeTimers();
    expect(createTestSnowflakeService(options).nextIds(300)).toEqual(expected);
    expect(createTestSnowflakeService().nextId()).toBe('2006515713438646272');
    expect(jest.getTimerCount()).toBe(0);
  });

  it('follows a ManualClock, and reports its steps', () => {
    const clock = new ManualClock('2027-01-01');
    const ids = createTestSnowflakeService({ clock });
    const events = [];
    ids.events$.subscribe(({ type }) => events.push(type));
    expect(ids.decode(ids.nextId()).date).toEqual(new Date('2027-01-01'));
    clock.advance(-1);
    expect(events).toEqual(['clock-regression']);
  });

  it('stands in for a named generator', () => {
    class Order {
      @SnowflakeId() id: string;
      @SnowflakeId({ generator: 'events' }) eventId: string;
    }
    expect(createTestSnowflakeService().assignIds(new Order())).toEqual({
      id: '2006515713438646272',
      eventId: '2006515713438646273',
    });
  });

  it.each([
    [{ store: {} }, 'Unknown createTestSnowflakeService option "store"'],
    [{ node: 1024 }, 'node is 1024'],
    ['2026-03-01', 'takes options such as { now }'],
  ])('refuses %j', (options, message) => {
    expect(() => createTestSnowflakeService(options as never)).toThrow(message);
  });
});

describe('ManualClock', () => {
  it('sets the timestamp of the next ID', async () => {
    const clock = new ManualClock('2027-01-01');
    const ids = await service({ clock });
    clock.advance(1500);
    expect(ids.decode(ids.nextId()).date).toEqual(new Date('2027-01-01T00:00:01.500Z'));
    clock.set(new Date('2028-01-01'));
    expect(ids.decode(ids.nextId()).date).toEqual(new Date('2028-01-01'));
  });

  it('raises the events of a step back, and of its end, before it returns', async () => {
    const clock = new ManualClock();
    const ids = await service({ clock });
    const events = [];
    ids.events$.subscribe((event) => events.push(event));
    clock.advance(-5000);
    expect(events).toMatchObject([{ type: 'clock-regression', stepMs: 5000 }]);
    clock.advance(5000);
    expect(events.map(({ type }) => type)).toEqual(['clock-regression', 'clock-recovered']);
  });

  it('stops a generator with maxDriftMs until it has caught up', async () => {
    const clock = new ManualClock();
    const ids = await service({ clock, maxDriftMs: 0 });
    const before = ids.nextId();
    clock.advance(-10);
    expect(() => ids.nextId()).toThrow(ClockRegressionError);
    const waiting = ids.nextIdAsync();
    clock.advance(10);
    expect(BigInt(await waiting)).toBe(BigInt(before) + 1n);
  });

  it('stays where it is when told to go nowhere', () => {
    const clock = new ManualClock(1e12);
    expect(() => clock.advance('5' as never)).toThrow('not "5"');
    expect(() => clock.set(Infinity)).toThrow('no Date can hold');
    expect(clock.now()).toBe(1e12);
  });
});

describe('SnowflakeTestingModule.override', () => {
  const store = { read: jest.fn(), compareAndSet: jest.fn() } as never;
  const onEvent = jest.fn();
  const auditFactory = jest.fn((config: ConfigService) => ({ node: config.getOrThrow('NO_SUCH') }));

  @Controller()
  class OrdersController {
    @Get()
    ids(@SnowflakeId() order: string, @SnowflakeId({ generator: 'events' }) event: string) {
      return { order, event };
    }
  }

  @Module({
    imports: [
      ConfigModule.forRoot({ isGlobal: true, ignoreEnvFile: true }),
      SnowflakeModule.forRoot({ name: 'invoices', layout: counter, store }),
      SnowflakeModule.forRootAsync({
        name: 'events',
        useFactory: () => ({ layout: 'sonyflake', store, borrowMs: 100, onEvent }),
      }),
      SnowflakeModule.forRootAsync({
        inject: [ConfigService],
        useFactory: (config: ConfigService) => ({ ...optionsFromConfig(config), store }),
      }),
      SnowflakeModule.forRootAsync({
        name: 'audit',
        inject: [ConfigService],
        useFactory: auditFactory,
      }),
    ],
    controllers: [OrdersController],
  })
  class AppModule {}

  const overridden = (options?) =>
    SnowflakeTestingModule.override(Test.createTestingModule({ imports: [AppModule] }), options);

  it('swaps every generator, keeps their layouts, and never calls the store', async () => {
    const timestamp = '2027-02-03';
    const { app, http } = await serve(overridden({ now: timestamp }));
    await http.get('/').expect({
      order: layouts.twitter.compose({ timestamp, node: 0 }),
      event: layouts.sonyflake.compose({ timestamp, node: 2 }),
    });
    expect(app.get(getSnowflakeToken('invoices')).nextId()).toBe('3');
    await app.close();
    for (const method of Object.values(store)) expect(method).not.toHaveBeenCalled();
  });

  it('uses the default layout, and says so, where a factory lacks its settings', async () => {
    const app = await compile(overridden());
    expect(app.get(getSnowflakeToken('audit')).layout).toBe(layouts.twitter);
    expect(app.logs).toEqual([expect.stringMatching(/^warn \[Snowflake:audit].*threw.*NO_SUCH/)]);
  });

  it('does not run the factory of a generator whose options the test gives', async () => {
    auditFactory.mockClear();
    const app = await compile(
      overridden({ generators: { audit: { layout: 'discord', node: 9 } } }),
    );
    const audit = app.get(getSnowflakeToken('audit'));
    expect(audit.decode(audit.nextId()).fields).toEqual({ worker: 0, process: 9 });
    expect(auditFactory).not.toHaveBeenCalled();
  });

  it("sends a step back to the application's own onEvent", async () => {
    const clock = new ManualClock();
    await compile(overridden({ clock }));
    clock.advance(-1);
    expect(onEvent).toHaveBeenCalledWith(expect.objectContaining({ type: 'clock-regression' }));
  });

  it('refuses a misspelt generator or option', async () => {
    await expect(compile(overridden({ generators: { event: {} } }))).rejects.toThrow(
      'Unknown generator "event". Use one of: ',
    );
    expect(() => overridden({ generators: { events: { store } } })).toThrow('option "store"');
    expect(() => overridden({ layout: 'discord' })).toThrow('Use one of: now, clock, generators.');
    expect(() => SnowflakeTestingModule.override(AppModule as never)).toThrow('before compile()');
  });
});
