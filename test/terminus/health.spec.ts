import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from '@jest/globals';
import { Controller, Get, Post } from '@nestjs/common';
import { HealthCheck, HealthCheckService, TerminusModule } from '@nestjs/terminus';
import { layouts, SnowflakeId, SnowflakeModule } from 'nestjs-snowflake-id';
import { SnowflakeHealthIndicator } from 'nestjs-snowflake-id/terminus';
import { ManualClock, SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { isAscending, START } from '../support/clocked-generator.js';
import { eventually, serve, switchableStore } from '../support/nest-app.js';

@Controller()
class AppController {
  constructor(
    private readonly health: HealthCheckService,
    private readonly snowflakeHealth: SnowflakeHealthIndicator,
  ) {}

  @Get('health')
  @HealthCheck()
  check() {
    return this.health.check([() => this.snowflakeHealth.isHealthy('ids')]);
  }

  @Post()
  create(@SnowflakeId() id: string) {
    return { id };
  }
}

async function start(...modules) {
  const served = await serve({
    imports: [TerminusModule, ...modules],
    controllers: [AppController],
    providers: [SnowflakeHealthIndicator],
  });
  const details = async (status) =>
    (await served.http.get('/health').expect(status)).body.details.ids;
  return { ...served, details, indicator: served.app.get(SnowflakeHealthIndicator) };
}

describe('the clock', () => {
  it('takes an idle process down, and back up with the step on record', async () => {
    let now = START;
    const { details, logs } = await start(SnowflakeModule.forRoot({ node: 1, clock: () => now }));
    expect(await details(200)).toMatchObject({ status: 'up', node: 1, regressions: 0 });

    now -= 5000;
    await eventually(() => expect(logs).toEqual([expect.stringContaining('stepped back')]));
    expect(await details(503)).toMatchObject({
      status: 'down',
      clockBehindMs: 5000,
      canIssue: true,
      message: 'The clock stepped back, and is still 5000 ms behind.',
    });

    now += 4000;
    expect(await details(200)).toMatchObject({
      status: 'up',
      regressions: 1,
      lastRegression: { at: '2026-01-01T00:00:00.000Z', stepMs: 5000 },
    });
  });

  it('may be behind by maxClockBehindMs and no more', async () => {
    const clock = new ManualClock();
    const { indicator } = await start(SnowflakeTestingModule.forRoot({ clock }));
    const status = async (maxClockBehindMs?) =>
      (await indicator.isHealthy('ids', { maxClockBehindMs })).ids.status;
    clock.advance(-1001);
    expect([await status(), await status(1001), await status(Infinity)]).toEqual([
      'down',
      'up',
      'up',
    ]);
  });

  it("is degraded in the layout's last year, and down after it", async () => {
    const clock = new ManualClock('2079-07-01');
    const { details } = await start(SnowflakeTestingModule.forRoot({ clock }));
    expect((await details(200)).status).toBe('up');
    clock.set('2079-08-01');
    expect(await details(200)).toMatchObject({
      status: 'degraded',
      message: expect.stringContaining('only until 2080-07-10'),
    });
    clock.set('2080-08-01');
    expect(await details(503)).toMatchObject({ status: 'down', canIssue: false });
  });
});

describe('the store', () => {
  it('can be down for ten leases: IDs flow, health is degraded, and the log has one line', async () => {
    const store = switchableStore();
    const durationMs = 300;
    const { http, details, logs } = await start(
      SnowflakeModule.forRoot({ store, lease: { durationMs } }),
    );
    const create = async () => (await http.post('/').expect(201)).body.id;
    const ids = [await create()];

    store.down = true;
    await eventually(async () => expect((await details(200)).lease.state).toBe('unreachable'));
    const fromHere = logs.length - 1;
    for (const end = Date.now() + 10 * durationMs; Date.now() < end; await sleep(10)) {
      ids.push(await create());
      expect(await details(200)).toMatchObject({ status: 'degraded', canIssue: true });
    }
    expect(logs.slice(fromHere)).toEqual([expect.stringMatching(/^warn .* unreachable/)]);
    expect(JSON.stringify(await details(200))).not.toContain('db.internal');

    store.down = false;
    await eventually(async () => expect((await details(200)).status).toBe('up'));
    const back = Date.now();
    ids.push(await create());
    expect(isAscending(ids)).toBe(true);
    expect(layouts.twitter.decode(ids.at(-1)).timestamp).toBeGreaterThan(back - 5 * durationMs);
  });

  it('makes it degraded when the record of a fixed node is damaged', async () => {
    const store = switchableStore();
    const { details } = await start(
      SnowflakeModule.forRoot({ node: 1, store, lease: { durationMs: 600 } }),
    );
    await eventually(async () => {
      const { values } = await store.read('nodes:0:default', '1');
      expect(await store.compareAndSet('nodes:0:default', '1', values[1], 'rubbish')).toBe(true);
    });
    await eventually(async () =>
      expect(await details(200)).toMatchObject({ status: 'degraded', lease: { state: 'lost' } }),
    );
  });

  it('makes it degraded when their clocks disagree', async () => {
    let aheadMs = 0;
    const options = { store: switchableStore(), lease: { durationMs: 3000 } };
    const { details } = await start(
      SnowflakeModule.forRoot({ ...options, clock: () => Date.now() + aheadMs }),
    );
    aheadMs = 60_000;
    await eventually(async () =>
      expect(await details(200)).toMatchObject({ status: 'degraded', lease: { state: 'skewed' } }),
    );
  });
});

describe('options', () => {
  it('checks the generator that is named, even one that is not global', async () => {
    const clock = new ManualClock();
    const { indicator } = await start(
      SnowflakeTestingModule.forRoot(),
      SnowflakeTestingModule.forRoot({ name: 'events', clock, isGlobal: false }),
    );
    clock.advance(-5000);
    expect(await indicator.isHealthy('events', { name: 'events' })).toMatchObject({
      events: { status: 'down' },
    });
    expect(await indicator.isHealthy()).toMatchObject({ snowflake: { status: 'up' } });
  });

  it.each([
    [{ name: 'audit' }, 'needs the generator "audit"'],
    [{ maxClockBehindMs: '5' }, 'maxClockBehindMs is "5"'],
    [{ maxDriftMs: 5 }, 'Unknown health option'],
  ])('refuses %j', async (options, message) => {
    const { indicator } = await start(SnowflakeTestingModule.forRoot());
    await expect(indicator.isHealthy('ids', options as never)).rejects.toThrow(message);
  });
});
