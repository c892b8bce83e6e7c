import { beforeEach, describe, expect, it } from '@jest/globals';
import { defineLayout, layouts, LeaseError, type GeneratorOptions } from 'nestjs-snowflake-id/core';
import { hanging, healthy, isNodeRead, refusing } from '../../support/virtual-store.js';
import { World } from '../../support/virtual-world.js';

const LEASE_MS = 60_000;
const timeOf = (id: string) => layouts.twitter.decode(id).timestamp;
let world: World;

beforeEach(() => {
  world = new World();
});

describe.each([
  ['refuses connections', refusing, 'connection refused'],
  ['hangs', hanging, 'no answer within 5000 ms'],
])('a store that %s for ten leases', (_, network, cause) => {
  it('costs no ID, is reported once, and is recovered from', async () => {
    const process = await world.start();
    const { ids, calls } = process;
    process.network = network;
    calls.length = 0;
    let last = 0n;
    while (world.now < 10 * LEASE_MS) {
      await world.run(1000);
      for (const id of [ids.nextId(), await world.until(ids.nextIdAsync())]) {
        expect(BigInt(id)).toBeGreaterThan(last);
        last = BigInt(id);
      }
    }
    expect(ids.status()).toMatchObject({ canIssue: true, lease: { state: 'unreachable' } });
    expect(process.eventTypes).toEqual(['lease-acquired', 'store-unreachable']);
    expect(process.events[1].message).toContain(cause);
    expect(calls.length).toBeLessThanOrEqual(2 * 61);

    process.network = healthy;
    await world.run(LEASE_MS / 3);
    expect(process.eventTypes.slice(2)).toEqual(['lease-recovered']);
    expect(timeOf(ids.nextId())).toBe(process.clock());
  });
});

describe('in an outage', () => {
  async function cutOff(options: GeneratorOptions = {}) {
    const process = await world.start(options);
    process.network = refusing;
    return Object.assign(process, { ceiling: process.ids.status().lease!.ceiling });
  }

  it('timestamps follow the clock until a sixth of the lease is left', async () => {
    const { ids, clock, ceiling } = await cutOff();
    await world.run(49_000);
    expect(timeOf(ids.nextId())).toBe(clock());
    await world.run(LEASE_MS);
    expect(timeOf(ids.nextId())).toBe(ceiling - 10_000);
  });

  it('every tick of that sixth can be used, 40 million IDs on twitter, and then none', async () => {
    // Twitter's tick with a shorter sequence, so that the test is over sooner.
    const layout = defineLayout({
      epoch: layouts.twitter.epoch,
      fields: [
        { name: 'timestamp', bits: 41 },
        { name: 'sequence', bits: 2 },
      ],
    });
    const process = await cutOff({ layout });
    const { nextBigInt, status } = process.ids;
    await world.run(LEASE_MS);
    const ticks = new Set<number>();
    let last = 0n;
    while (status().canIssue) ticks.add(layout.decode((last = nextBigInt())).timestamp);
    expect((ticks.size * layouts.twitter.idsPerSecond) / 1000).toBe(40_964_096);
    expect(layout.decode(last)).toMatchObject({ timestamp: process.ceiling, sequence: 3 });
    expect(nextBigInt).toThrow(LeaseError);
    await expect(process.ids.nextIdAsync()).rejects.toThrow('is used up');

    process.network = healthy;
    await world.run(LEASE_MS / 3);
    expect(nextBigInt()).toBeGreaterThan(last);
  });

  it('maxDriftMs bounds how old a timestamp may be', async () => {
    const { ids } = await cutOff({ maxDriftMs: 5000 });
    await world.run(54_000);
    expect(ids.status().canIssue).toBe(true);
    await world.run(2000);
    expect(() => ids.nextId()).toThrow(LeaseError);
  });

  it('one dropped connection is not reported', async () => {
    const process = await world.start();
    void process.trap(isNodeRead).then(refusing);
    await world.run(LEASE_MS);
    expect(process.eventTypes).toEqual(['lease-acquired']);
  });
});

describe('a thawed instance', () => {
  /** The world's clocks move on, and no timer notices. */
  function freeze(process: { offsetMs: number }) {
    process.offsetMs += 10 * LEASE_MS;
    world.store.offsetMs += 10 * LEASE_MS;
  }

  async function expectTrueTimestamp({ ids, clock }: Awaited<ReturnType<World['start']>>) {
    const id = await world.until(ids.nextIdAsync());
    expect(clock() - timeOf(id)).toBeLessThanOrEqual(0);
  }

  it('gets a true timestamp from an async call, and an old one from a sync call', async () => {
    const process = await world.start();
    freeze(process);
    expect(process.clock() - timeOf(process.ids.nextId())).toBeGreaterThan(9 * LEASE_MS);
    await expectTrueTimestamp(process);
  });

  it('gets a true timestamp for a call that was already waiting', async () => {
    const process = await world.start();
    process.ids.nextIds(4096);
    const waiting = process.ids.nextIdAsync();
    freeze(process);
    expect(timeOf(await world.until(waiting)) - process.clock()).toBeGreaterThan(-LEASE_MS);
  });

  it('renews within a quarter of a second, even with no call', async () => {
    const process = await world.start();
    freeze(process);
    await world.run(260);
    expect(timeOf(process.ids.nextId())).toBe(process.clock());
  });

  it('gets a true timestamp though it was frozen halfway through a renewal', async () => {
    const process = await world.start();
    (await world.until(process.trap(isNodeRead))).commit().reply();
    freeze(process);
    await expectTrueTimestamp(process);
  });

  it('gets a true timestamp though its clock disagreed with the store’s before', async () => {
    const process = await world.start();
    process.offsetMs = 15_000;
    await world.run(LEASE_MS);
    freeze(process);
    await expectTrueTimestamp(process);
  });

  it('gets a true timestamp on a new node, if its own was taken meanwhile', async () => {
    const process = await world.start();
    const { node } = process.ids.status();
    freeze(process);
    await world.start({ node }, process.offsetMs);
    const claimRead = await world.until(process.trap((call) => call.key === undefined));
    claimRead.deliver(50);
    await expectTrueTimestamp(process);
    expect(process.ids.status().node).not.toBe(node);
  });

  it('waits one second for a store that hangs, once for all callers', async () => {
    const process = await world.start();
    const { ids, calls } = process;
    process.network = hanging;
    calls.length = 0;
    freeze(process);
    const before = world.now;
    const waiting = Promise.all(Array.from({ length: 100 }, () => ids.nextIdAsync()));
    expect(process.keptAlive).toBe(true);
    await world.until(waiting);
    await world.until(ids.nextIdAsync());
    expect(world.now - before).toBeCloseTo(1000);
    expect(calls).toHaveLength(1);
    expect(process.keptAlive).toBe(false);
  });

  it('does not wait, or call the store, when the last renewal failed', async () => {
    const process = await world.start();
    process.network = refusing;
    await world.run(LEASE_MS + 100);
    const before = [world.now, process.calls.length];
    await world.until(process.ids.nextIdAsync());
    expect([world.now, process.calls.length]).toEqual(before);
  });
});

describe('a clock that jumps a year forward', () => {
  it('is reported once, reserves nothing far ahead, and does not flood the store', async () => {
    const process = await world.start({ node: 1 });
    process.offsetMs = 365 * 86_400_000;
    while (world.now < 5 * LEASE_MS) {
      await world.until(process.ids.nextIdAsync());
      await world.run(100);
    }
    expect(world.store.record(1).ceiling).toBeLessThan(world.store.now + 2 * LEASE_MS);
    expect(process.eventTypes).toEqual(['lease-acquired', 'clock-skew']);
    expect(process.ids.status().lease!.state).toBe('skewed');
    expect(process.calls.length).toBeLessThan(150);

    process.offsetMs = 0;
    await world.run(2 * LEASE_MS);
    expect(process.ids.status().lease!.state).toBe('held');
    expect(timeOf(process.ids.nextId())).toBe(process.clock());
  });
});
