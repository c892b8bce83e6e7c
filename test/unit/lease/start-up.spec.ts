import { beforeEach, describe, expect, it } from '@jest/globals';
import { LeaseError, SnowflakeConfigError } from 'nestjs-snowflake-id/core';
import { hanging, isNodeRead, isNodeWrite, refusing } from '../../support/virtual-store.js';
import { World, type VirtualProcess } from '../../support/virtual-world.js';

let world: World;
let process: VirtualProcess;

beforeEach(() => {
  world = new World();
  process = world.spawn();
});

describe('start-up with a store', () => {
  it.each([
    ['refuses connections', refusing, 'connection refused'],
    ['hangs', hanging, 'no answer within'],
  ])('waits for 30 s, and then fails, if the store %s', async (_, network, cause) => {
    process.network = network;
    const start = process.start();
    await expect(start).rejects.toThrow(LeaseError);
    await expect(start).rejects.toThrow(cause);
    expect(Math.round(world.now / 1000)).toBe(30);
    expect(process.timers.size).toBe(0);
  });

  it('keeps the process alive while it waits, and not after', async () => {
    const trapped = process.trap(isNodeRead);
    const starting = process.launch();
    const read = await world.until(trapped);
    expect(process.keptAlive).toBe(true);
    read.deliver();
    await world.until(starting);
    process.network = hanging;
    await world.run(10_001);
    expect(process.keptAlive).toBe(false);
  });

  it('survives one dropped connection', async () => {
    void process.trap(isNodeRead).then(refusing);
    expect((await process.start()).ids.status().canIssue).toBe(true);
  });

  it('gives back a claim that was stored, if it fails all the same', async () => {
    let refusals = 1;
    process.network = (call) => {
      if (isNodeWrite(call) && call.write!.expected === null) call.commit().fail();
      else if (world.store.scope().size > 0 && refusals-- > 0) call.fail();
      else call.deliver();
    };
    const options = { node: 7, lease: { startTimeoutMs: 0 } };
    await expect(process.start(options)).rejects.toThrow('connection refused');
    expect(world.store.record(7).ceiling).toBe(0);
    expect(process.timers.size).toBe(0);
  });

  it('passes on a store’s own verdict, without trying again', async () => {
    const verdict = new SnowflakeConfigError('Create the table first.');
    process.network = (call) => call.fail(verdict);
    await expect(process.start()).rejects.toBe(verdict);
    expect(process.calls).toHaveLength(1);
  });

  it.each([[undefined], [{ values: {} }], [{ now: '1', values: {} }], [{ now: 1e18, values: {} }]])(
    'says what a read must give when it gives %j',
    async (reply) => {
      process.network = (call) => call.reply(reply ?? null);
      await expect(process.start()).rejects.toThrow('read() must resolve to { now, values }');
    },
  );

  it('gives up on a store that refuses every claim', async () => {
    process.network = (call) => (isNodeWrite(call) ? call.reply(false) : call.deliver());
    await expect(process.start()).rejects.toThrow('refused 64 claims in a row');
  });

  it('reports each warning of the store, and starts even if they cannot be had', async () => {
    process.store.warnings = async () => ['It keeps nothing on disk.'];
    expect((await process.start()).events[0]).toEqual({
      type: 'store-unsafe',
      level: 'warn',
      message: 'It keeps nothing on disk.',
    });
    const other = world.spawn();
    other.store.warnings = () => Promise.reject(new Error('not allowed'));
    expect((await other.start()).eventTypes).toEqual(['lease-acquired']);
  });
});

describe('clock skew at start-up', () => {
  it.each([
    [10_010, /is 100\d\d ms ahead of the store's/],
    [-10_010, /is 100\d\d ms behind the store's/],
  ])('of %d ms is refused, and reserves nothing', async (offsetMs, message) => {
    await expect(world.start({}, offsetMs)).rejects.toThrow(message);
    expect(world.store.scope().size).toBe(0);
  });

  it('is allowed up to maxSkewMs, and shown', async () => {
    const { ids } = await world.start({ lease: { maxSkewMs: 20_000 } }, -15_000);
    expect(ids.status().lease!.skewMs).toBeCloseTo(-15_000, -1);
  });

  it('has a default limit that shrinks to under half of a short lease', async () => {
    await expect(world.start({ lease: { durationMs: 600 } }, 310)).rejects.toThrow(
      'the skew allowed is 299 ms',
    );
  });

  it('is not mistaken for a slow reply', async () => {
    process.network = (call) => call.deliver(900, 900);
    const { ids } = await process.start({ lease: { maxSkewMs: 10 } });
    expect(ids.status().lease!.skewMs).toBe(0);
  });
});

describe('lease options', () => {
  it.each([
    [{ layout: 'safe53', lease: { durationMs: 5999 } }, 'at least six ticks: 6000 ms'],
    [{ lease: { maxSkewMs: 30_000 } }, 'lease.maxSkewMs is 30000, but must be under half'],
    [{ borrowMs: 30_000 }, 'borrowMs is 30000, but must be under half'],
    [{ lease: { durationMs: 1.5 } }, 'lease.durationMs is 1.5'],
    [{ lease: { range: [0, 1024] } }, 'lease.range is 0-1024'],
    [{ lease: { range: [5, 4] } }, 'The end of lease.range is 4'],
    [{ lease: { range: [0, 32] }, node: { worker: 1 } }, 'lease.range is 0-32'],
    [{ lease: { namespace: 'é'.repeat(33) } }, 'up to 64 bytes'],
    [{ lease: { duration: 1000 } }, '"duration"'],
  ])('refuse %j before any store call', async (options, message) => {
    const start = process.start(options as never);
    await expect(start).rejects.toThrow(SnowflakeConfigError);
    await expect(start).rejects.toThrow(message);
    expect(process.calls).toEqual([]);
  });

  it('work at their limits', async () => {
    const lease = { durationMs: 6000, maxSkewMs: 2999 };
    const { ids } = await process.start({ layout: 'safe53', lease, borrowMs: 2999 });
    for (let second = 0; second < 30; second++) {
      expect(await world.until(ids.nextIdsAsync(4096))).toHaveLength(4096);
    }
    expect(process.eventTypes).toEqual(['lease-acquired']);
  });
});

it('start-up survives a failover that takes a rival’s pin between its write and its read', async () => {
  const trapped = process.trap(({ key, write }) => key === 'constants' && !!write);
  const starting = process.launch();
  const write = await world.until(trapped);
  await world.start({ node: 1 });
  write.commit().reply();
  world.store.failOver(0);
  await expect(world.until(starting)).resolves.toBeDefined();
});

it('start-up does not wait long for a store that refuses every write', async () => {
  process.network = (call) => (call.write ? call.reply(false) : call.deliver());
  const before = world.now;
  await expect(process.start()).rejects.toThrow(/refused to create.* this service may use it/);
  expect(world.now - before).toBeLessThan(10_000);
});

it('start-up survives two short races with an outage between them', async () => {
  let races = 0;
  let awayUntil = 0;
  process.network = (call) => {
    if (world.now < awayUntil) return; // silence
    if (!call.write || call.key !== 'constants' || races === 2) return call.deliver();
    // A rival's pin refuses ours, and a failover takes it before our read.
    call.reply(false);
    if (++races === 1) world.at(world.now + 50, () => (awayUntil = world.now + 3000));
  };
  await expect(process.start()).resolves.toBeDefined();
  expect(races).toBe(2);
});
