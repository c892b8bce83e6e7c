import { beforeEach, describe, expect, it } from '@jest/globals';
import { layouts, LeaseError } from 'nestjs-snowflake-id/core';
import { World } from '../../support/virtual-world.js';

const LEASE_MS = 60_000;
const RENEWAL_MS = 10_020;

const timeOf = ({ ids }) => layouts.twitter.timestampOf(ids.nextId());
const raise = (durationMs = LEASE_MS) =>
  world.until(world.spawn().command({ lease: { durationMs } }).raiseFence());
let world: World;

beforeEach(() => {
  world = new World();
  world.store.history = 'history 0';
});

describe('a holder that renews behind each fence', () => {
  it('keeps true timestamps through five restarts in a row', async () => {
    const holder = await world.start();
    for (let restart = 0; restart < 5; restart++) {
      world.store.failOver();
      await world.run(RENEWAL_MS);
    }
    expect(holder.eventTypes).not.toContain('lease-lost');
    expect(timeOf(holder)).toBe(holder.clock());
  });

  it('does so too if another replica has a longer lease', async () => {
    const holder = await world.start({ node: 1 });
    await world.start({ node: 2, lease: { durationMs: 3 * LEASE_MS } });
    world.store.failOver();
    await world.run(RENEWAL_MS);
    await world.run(2 * LEASE_MS);
    world.store.failOver();
    await world.run(RENEWAL_MS);
    expect(timeOf(holder)).toBe(holder.clock());
  });
});

it('a holder whose clocks stood still does not renew over a claim that was lost', async () => {
  const options = { lease: { range: [0, 0] } } as const;
  const process = world.spawn();
  let frozenMs = 0;
  const host = { ...process.host, elapsed: () => process.host.elapsed() - frozenMs };
  const holder = await Object.assign(process, { generatorHost: host }).start(options);
  for (let restart = 0; restart < 3; restart++) {
    world.store.failOver();
    await world.run(RENEWAL_MS);
  }
  // As in a virtual machine that is paused.
  frozenMs = LEASE_MS + 2000;
  holder.pause(frozenMs);
  holder.offsetMs = -frozenMs;
  await world.run(LEASE_MS + 1000);
  const kept = world.store.log.length;
  const rival = await world.start(options);
  rival.crash();
  world.store.failOver(kept);
  await world.start({ node: 5 });
  await world.run(RENEWAL_MS + 2000);
  expect(timeOf(holder)).toBeGreaterThan(rival.ids.status().lease!.ceiling);
});

describe('fences', () => {
  it('never end more than four leases ahead, though replicas read different histories', async () => {
    const fleet = [await world.start(), await world.start(), await world.start()];
    for (const replica of fleet) {
      replica.network = (call) => {
        world.store.history = `server ${replica.id}`;
        call.commit().reply();
      };
    }
    for (let i = 0; i < 30; i++) {
      await world.run(RENEWAL_MS);
      expect(world.store.fence().until - world.store.now).toBeLessThanOrEqual(4 * LEASE_MS);
    }
    const messages = fleet.flatMap(({ events }) => events.map(({ message }) => message));
    expect(messages.join()).toMatch(/more than four leases ahead.*several primaries/);
  });

  it('give no new time until the next one fits, and then cover the loss', async () => {
    await (await world.start({ node: 0 })).close();
    for (let i = 0; i < 6; i++) await raise();
    const kept = world.store.log.length;
    const holder = await world.start({ node: 0 });
    holder.crash();
    world.store.failOver(kept);
    const impatient = { node: 0, lease: { startTimeoutMs: 1000 } };
    await expect(world.start(impatient)).rejects.toThrow('more than four leases ahead');
    await expect(raise()).rejects.toThrow(LeaseError);
    expect(world.store.log).toHaveLength(kept);
    await world.run(LEASE_MS / 4);
    const patient = await world.start({ node: 0 });
    expect(patient.eventTypes[0]).toBe('store-waiting');
    expect(timeOf(patient)).toBeGreaterThan(holder.ids.status().lease!.ceiling);
  });

  it('are not raised by hand for a lease of over ten minutes, unless a replica has it', async () => {
    await expect(raise(600_001)).rejects.toThrow('--force');
    expect(world.store.log).toEqual([]);
    await world.start({ lease: { durationMs: 600_001 } });
    expect((await raise(600_001)).fence.leaseMs).toBe(600_001);
  });
});

describe('a replica with maxDriftMs', () => {
  const options = { node: 0, maxDriftMs: 1000, lease: { fence: 'on' } } as const;

  it('waits at start-up for a fence to end, and says so', async () => {
    const { fence } = await raise();
    const replica = await world.start(options);
    expect(replica.events.find(({ type }) => type === 'tick-waiting')!.message).toMatch(
      /fence.*maxDriftMs/,
    );
    expect([timeOf(replica), replica.clock()]).toEqual([fence.until + 1, fence.until + 1 - 1000]);
  });

  it('names the fence when it refuses a sync call, and lets an async call wait', async () => {
    const replica = await world.start(options);
    world.store.failOver(world.store.log.length - 1);
    await world.run(RENEWAL_MS);
    expect(() => replica.ids.nextId()).toThrow(/maxDriftMs.*fence/);
    const id = await world.until(replica.ids.nextIdAsync());
    expect(layouts.twitter.timestampOf(id)).toBe(world.store.fence().until + 1);
  });
});
