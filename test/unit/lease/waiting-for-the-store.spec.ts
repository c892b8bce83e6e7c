import { beforeEach, describe, expect, it } from '@jest/globals';
import { layouts, LeaseError, SnowflakeConfigError } from 'nestjs-snowflake-id/core';
import { withVerdict } from '../../../lib/stores/store-away.js';
import { hanging, healthy, isNodeRead, readOnly, refusing } from '../../support/virtual-store.js';
import { World, type VirtualProcess } from '../../support/virtual-world.js';

const PATIENT = { lease: { startTimeoutMs: 30_000 } };
let world: World;
let process: VirtualProcess;

const storeIsBackAt = (time) => world.at(time, () => (process.network = healthy));

beforeEach(async () => {
  world = new World();
  process = world.spawn();
  await (await world.start({ node: 1 })).close();
});

describe('start-up with lease.startTimeoutMs', () => {
  it('outlasts a store that is away, with one warning and few calls', async () => {
    process.network = refusing;
    storeIsBackAt(20_000);
    await process.start(PATIENT);
    expect(process.eventTypes).toEqual(['store-waiting', 'lease-acquired']);
    expect(process.events[0].message).toMatch(/up to 30000 ms: connection refused/);
    expect(process.calls.length).toBeLessThan(30);
    expect(world.now).toBeLessThan(22_100);
  });

  it('takes the late answer of a database that needs 7 s to wake', async () => {
    process.network = (call) => call.deliver(Math.max(7000 - world.now, 0.25));
    await process.start(PATIENT);
    expect(world.now).toBeLessThan(7100);
  });

  it('joins a silent call by another every 5 s', async () => {
    process.network = hanging;
    storeIsBackAt(11_000);
    await process.start(PATIENT);
    expect(world.now).toBeCloseTo(15_000, -2);
  });

  it.each([
    ['refuses', refusing, 30_000],
    ['is silent', hanging, 30_000],
    ['is silent', hanging, 7000],
    ['can only be read', readOnly, 30_000],
  ])('fails at the timeout if the store %s (%#)', async (_, network, startTimeoutMs) => {
    process.network = network;
    const start = process.start({ lease: { startTimeoutMs } });
    await expect(start).rejects.toThrow(LeaseError);
    await expect(start).rejects.toThrow(
      new RegExp(`waited ${startTimeoutMs} ms.*SNOWFLAKE_START_TIMEOUT_MS`),
    );
    expect(world.now).toBeCloseTo(startTimeoutMs, -2);
    expect(process.timers.size).toBe(0);
  });

  it('fails at once on a wrong layout, or on the store’s own verdict', async () => {
    await expect(process.start({ ...PATIENT, epoch: '2020-01-01' })).rejects.toThrow('epoch');
    const verdict = new SnowflakeConfigError('Create the table first.');
    process.network = (call) => call.fail(verdict);
    await expect(process.start(PATIENT)).rejects.toBe(verdict);
    expect(world.now).toBeLessThan(100);
  });

  it('fails at once on a mistake in the code of a custom store', async () => {
    process.store.read = async () => ({}) as never;
    await expect(process.start(PATIENT)).rejects.toThrow('must resolve to { now, values }');
    expect(world.now).toBeLessThan(1000);
  });

  it('names the last known cause, if the last try was only cut short', async () => {
    process.network = (call) => world.at(world.now + 3000, () => call.fail());
    await expect(process.start({ lease: { startTimeoutMs: 4000 } })).rejects.toThrow(
      'connection refused',
    );
  });

  it('waits as long as the store asks', async () => {
    const busy = withVerdict(new Error('429'), { retryAfterMs: 9000 });
    process.network = (call) => call.fail(busy);
    storeIsBackAt(100);
    await process.start(PATIENT);
    expect(world.now).toBeCloseTo(9000, -2);
  });

  it.each([
    [30_000, 8000],
    [0, 0],
  ])('gives a brief fault its own time, with a timeout of %d', async (startTimeoutMs, downMs) => {
    const denied = withVerdict(new SnowflakeConfigError('Add the Role.'), { forAtMostMs: 3000 });
    process.network = (call) => (world.now < downMs ? call.fail() : call.fail(denied));
    await expect(process.start({ lease: { startTimeoutMs } })).rejects.toBe(denied);
    expect(world.now).toBeGreaterThanOrEqual(downMs + 3000);
    expect(world.now).toBeLessThan(downMs + 5100);
  });

  it('does not limit the wait for a fixed node, or count that wait against the store', async () => {
    (await world.start({ node: 7 })).crash();
    world.at(50_000, () => (process.network = refusing));
    storeIsBackAt(53_000);
    await process.start({ node: 7, lease: { startTimeoutMs: 5000 } });
    expect(process.eventTypes).toEqual(['lease-waiting', 'store-waiting', 'lease-acquired']);
  });

  it('pins the layout again if the store falls silent halfway, and comes back empty', async () => {
    void process.trap(isNodeRead).then(() => world.store.wipe());
    await process.start(PATIENT);
    expect(world.store.scope('pins:default').has('version:0')).toBe(true);
    expect(world.now).toBeGreaterThan(7000);
  });

  it('lets running replicas raise the fence first, if the store has come back empty', async () => {
    const holder = await world.start({ node: 0 });
    await world.run(8000);
    process.network = refusing;
    world.store.wipe();
    storeIsBackAt(8100);
    const { ids } = await process.start({ node: 2, ...PATIENT });
    expect(layouts.twitter.timestampOf(ids.nextId())).toBeGreaterThan(world.store.fence().until);
    expect(holder.eventTypes).toContain('store-fenced');
  });
});
