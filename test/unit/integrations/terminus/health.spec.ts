import { afterEach, beforeEach, describe, expect, it, jest } from '@jest/globals';
import { Controller, Get, Post } from '@nestjs/common';
import { HealthCheck, HealthCheckService, TerminusModule } from '@nestjs/terminus';
import {
  layouts,
  SnowflakeId,
  SnowflakeModule,
  SnowflakeService,
  type NodeStore,
} from 'nestjs-snowflake-id';
import { SnowflakeHealthIndicator } from 'nestjs-snowflake-id/terminus';
import { ManualClock, SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { isAscending, START } from '../../../support/clocked-generator.js';
import { serve } from '../../../support/nest-app.js';
import { VirtualStore } from '../../../support/virtual-store.js';

// Requests still need the event loop.
beforeEach(() => void jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate'] }));
afterEach(() => void jest.useRealTimers());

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
    jest.advanceTimersByTime(1000);
    expect(logs.slice(1)).toEqual([expect.stringContaining('stepped back')]);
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
  const durationMs = 3000;
  const aLeasePasses = () => jest.advanceTimersByTimeAsync(durationMs);

  /** An application on a store that answers at once, so that only the test's timers take time. */
  async function startLeased(options = {}) {
    const records = new VirtualStore(() => Date.now());
    const network = { down: false };
    async function send(call) {
      if (network.down) throw new Error('connect ECONNREFUSED db.internal:5432');
      return records.execute(call);
    }
    const store = {
      read: (scope, key) => send({ scope, key }),
      compareAndSet: (scope, key, expected, next) =>
        send({ scope, key, write: { expected, next } }),
    } as NodeStore;
    const module = SnowflakeModule.forRoot({ ...options, store, lease: { durationMs } });
    return { ...(await start(module)), records, network };
  }

  it('can be down for ten leases: IDs flow, health is degraded, and the log says each thing once', async () => {
    const { http, details, logs, network } = await startLeased();
    const create = async () => (await http.post('/').expect(201)).body.id;
    const ids = [await create()];

    network.down = true;
    const fromHere = logs.length;
    for (let lease = 0; lease < 10; lease++) {
      await aLeasePasses();
      ids.push(await create());
      expect(await details(200)).toMatchObject({
        status: 'degraded',
        canIssue: true,
        lease: { state: 'unreachable' },
        reserve: expect.any(Number),
      });
    }
    expect(logs.slice(fromHere)).toEqual([
      expect.stringMatching(/^warn .* unreachable/),
      expect.stringMatching(/^warn .* behind the clock/),
    ]);
    const { driftMs, message } = await details(200);
    expect(driftMs).toBeCloseTo(-27_500, -2);
    expect(message).toMatch(/timestamps of new IDs are 2[78] s behind the clock/);
    expect(JSON.stringify(await details(200))).not.toContain('db.internal');

    network.down = false;
    await aLeasePasses();
    expect((await details(200)).status).toBe('up');
    ids.push(await create());
    expect(isAscending(ids)).toBe(true);
    expect(layouts.twitter.decode(ids.at(-1)).timestamp).toBe(Date.now());
  });

  it('shows neither the host name nor the process ID', async () => {
    const { app, details } = await startLeased();
    const { holder, ...lease } = app.get(SnowflakeService).status().lease;
    expect(holder).toContain(`:${process.pid}`);
    expect((await details(200)).lease).toEqual(lease);
  });

  it('makes it degraded while a fence stands, and leaves the loss on record', async () => {
    const { app, details, records, logs } = await startLeased();
    records.wipe();
    await aLeasePasses();
    expect(await details(200)).toMatchObject({
      status: 'degraded',
      message: expect.stringContaining('is fenced until'),
      lease: { state: 'held' },
    });
    await aLeasePasses();
    expect((await details(200)).status).toBe('up');
    expect(app.get(SnowflakeService).metrics().losses).toBe(1);
    expect(logs.filter((line) => /^warn .* a fence was raised/.test(line))).toHaveLength(1);
  });

  it('is up again within a lease of a clock that was a year ahead for a moment', async () => {
    let offsetMs = 0;
    const { http, details } = await startLeased({ clock: () => Date.now() + offsetMs });
    offsetMs = 365 * 86_400_000;
    await http.post('/').expect(201);
    await jest.advanceTimersByTimeAsync(300);
    offsetMs = 0;
    expect((await details(503)).clockBehindMs).toBeLessThan(durationMs);
    await aLeasePasses();
    expect(await details(200)).toMatchObject({ status: 'up', regressions: 1 });
  });

  it('makes it degraded when the record of a fixed node is damaged', async () => {
    const { details, records } = await startLeased({ node: 1 });
    records.scope().set('1', 'rubbish');
    await aLeasePasses();
    expect(await details(200)).toMatchObject({ status: 'degraded', lease: { state: 'lost' } });
  });

  it('makes it degraded when their clocks disagree', async () => {
    const { details, records } = await startLeased();
    records.offsetMs = -60_000;
    await aLeasePasses();
    expect(await details(200)).toMatchObject({ status: 'degraded', lease: { state: 'skewed' } });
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
