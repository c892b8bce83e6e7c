import { beforeEach, describe, expect, it } from '@jest/globals';
import { layouts, type GeneratorOptions } from 'nestjs-snowflake-id/core';
import { readFence } from '../../../lib/lease/record.js';
import {
  healthy,
  isFenceWrite,
  isNodeRead,
  isNodeWrite,
  readOnly,
  refusing,
} from '../../support/virtual-store.js';
import { START, World } from '../../support/virtual-world.js';

const LEASE_MS = 60_000;
const RENEWAL_MS = 10_020;
const YEAR_MS = 365 * 86_400_000;
const ONE_NODE = { lease: { range: [0, 0] } } as const;

type Running = Awaited<ReturnType<World['start']>>;
const timeOf = ({ ids }: Pick<Running, 'ids'>) => layouts.twitter.timestampOf(ids.nextId());
let world: World;

beforeEach(() => {
  world = new World();
  world.store.history = 'history 0';
});

/** Leaves the store as an earlier deploy would. Resolves to a failover that loses all later writes. */
async function lagFromNow(options: GeneratorOptions = ONE_NODE) {
  await (await world.start(options)).close();
  const kept = world.store.log.length;
  return () => world.store.failOver(kept);
}

describe('a new store', () => {
  it('gives true timestamps, and gets a fence that covers nothing', async () => {
    const first = await world.start();
    expect(timeOf(first)).toBe(first.clock());
    expect(first.eventTypes).toEqual(['lease-acquired']);
    expect(world.store.fence()).toMatchObject({ until: 0, leaseMs: LEASE_MS });
  });

  it('gets no fence if it tells no history, and a history that goes missing is no change', async () => {
    world.store.history = undefined;
    const holder = await world.start();
    expect(world.store.fence()).toBeUndefined();
    for (const history of ['a', undefined, '', 'a']) {
      world.store.history = history;
      await world.run(RENEWAL_MS);
    }
    expect(holder.ids.metrics().losses).toBe(0);
  });
});

describe('after a failover', () => {
  it('a claim starts at once, above all that was lost', async () => {
    const failOver = await lagFromNow();
    const holder = await world.start(ONE_NODE);
    failOver();
    const before = world.now;
    const newcomer = await world.start(ONE_NODE);
    const { seenAt, until } = world.store.fence();
    expect(world.now - before).toBeLessThan(20);
    expect([until - seenAt, timeOf(newcomer)]).toEqual([1.5 * LEASE_MS, until + 1]);
    expect(until).toBeGreaterThan(holder.ids.status().lease!.ceiling);
    expect(world.store.record(0).ceiling).toBe(until + LEASE_MS / 3);
    expect(newcomer.eventTypes).toEqual(['store-fenced', 'lease-acquired']);
    expect(newcomer.ids.metrics()).toMatchObject({
      losses: 1,
      driftMs: until + 1 - newcomer.clock(),
    });

    await world.run(2 * LEASE_MS);
    expect(timeOf(newcomer)).toBe(newcomer.clock());
  });

  it('the fence is raised once, however many notice and whatever they have lost', async () => {
    const failOver = await lagFromNow({});
    const fleet = [];
    for (let i = 0; i < 8; i++) fleet.push(await world.start());
    failOver();
    await world.run(3 * RENEWAL_MS);
    expect(world.store.log.filter(({ key }) => key === 'fence:0')).toHaveLength(2);
    for (const { eventTypes, ids } of fleet) {
      expect(eventTypes.filter((type) => type === 'store-fenced')).toHaveLength(1);
      expect([ids.metrics().losses, ids.status().lease!.state]).toEqual([1, 'held']);
    }
  });

  it('a view that it overtakes does not take the new fence for another loss', async () => {
    const holder = await world.start({ node: 1 });
    const read = (await world.until(holder.trap(isNodeRead))).commit();
    world.store.failOver();
    await world.start({ node: 2 });
    const { until } = world.store.fence();
    read.reply();
    await world.run(RENEWAL_MS);
    expect(world.store.fence().until).toBe(until);
  });

  it('a holder whose record is intact keeps true timestamps', async () => {
    const holder = await world.start();
    world.store.failOver();
    await world.run(LEASE_MS);
    expect(timeOf(holder)).toBe(holder.clock());
    expect(holder.eventTypes).toEqual(['lease-acquired', 'store-fenced']);
  });

  it('a holder whose lease had run out claims again, since a lost claim may have had its node', async () => {
    const holder = await world.start(ONE_NODE);
    const kept = world.store.log.length;
    holder.network = refusing;
    await world.run(LEASE_MS + 100);
    const taker = await world.start(ONE_NODE);
    taker.network = refusing;
    world.store.failOver(kept);
    holder.network = healthy;
    await world.run(RENEWAL_MS);
    expect(timeOf(holder)).toBeGreaterThan(taker.ids.status().lease!.ceiling);
    expect(holder.events.findLast(({ type }) => type === 'lease-lost')!.message).toContain(
      'its lease ran out',
    );
  });

  it('so does one whose lease runs out within maxSkewMs', async () => {
    const holder = await world.start(ONE_NODE);
    holder.network = refusing;
    await world.run(LEASE_MS - 9000);
    world.store.failOver();
    await world.start({ node: 5 });
    holder.network = healthy;
    await world.run(RENEWAL_MS);
    expect(holder.eventTypes).toContain('lease-lost');
  });

  it('and one whose ceiling is behind a fence, but who has been silent for a lease', async () => {
    await lagFromNow().then((failOver) => failOver());
    const holder = await world.start({ node: 0 });
    const kept = world.store.log.length;
    holder.network = refusing;
    const taker = await world.start({ node: 0 });
    taker.network = refusing;
    world.store.failOver(kept);
    holder.network = healthy;
    await world.run(RENEWAL_MS);
    expect(timeOf(holder)).toBeGreaterThan(taker.ids.status().lease!.ceiling);
  });

  it('a claim that was sent before it does not count', async () => {
    const failOver = await lagFromNow();
    const slow = world.spawn();
    const trapped = slow.trap(isNodeWrite);
    const starting = slow.launch(ONE_NODE);
    const claim = await world.until(trapped);
    const holder = await world.start(ONE_NODE);
    failOver();
    claim.deliver();
    const ids = await world.until(starting);
    expect(claim.result).toBe(true);
    expect(timeOf({ ids })).toBeGreaterThan(holder.ids.status().lease!.ceiling);
  });

  it('nor does a renewal', async () => {
    const holder = await world.start(ONE_NODE);
    const kept = world.store.log.length;
    holder.network = refusing;
    await world.run(LEASE_MS + 100);
    holder.network = healthy;
    const renewal = await world.until(holder.trap(isNodeWrite));
    const taker = await world.start(ONE_NODE);
    world.store.failOver(kept);
    renewal.deliver();
    await world.run(20);
    expect(renewal.result).toBe(true);
    expect(timeOf(holder)).toBeGreaterThan(taker.ids.status().lease!.ceiling);
  });

  it('a second one is fenced above the claims behind the first', async () => {
    await lagFromNow().then((failOver) => failOver());
    await world.start({ node: 1 });
    const kept = world.store.log.length;
    const holder = await world.start(ONE_NODE);
    const { until } = world.store.fence();
    world.store.failOver(kept);
    expect(timeOf(await world.start(ONE_NODE))).toBe(until + LEASE_MS / 2 + 1);
    expect(holder.ids.status().lease!.ceiling).toBeLessThanOrEqual(until + LEASE_MS / 2);
  });

  it('a holder that missed the first of two claims again, though a late write restores its record', async () => {
    const holder = await world.start(ONE_NODE);
    holder.network = refusing;
    await world.run(39_000);
    holder.network = healthy;
    const beforeRenewal = world.store.log.length;
    const delayed = await world.until(holder.trap(isNodeWrite));
    await world.run(5100);
    holder.network = refusing;
    world.store.failOver(beforeRenewal);
    await world.run(16_000);
    const taker = await world.start(ONE_NODE);
    taker.crash();
    world.store.failOver(world.store.log.length - 1);
    expect(delayed.commit().result).toBe(true);
    holder.network = healthy;
    await world.run(RENEWAL_MS);
    expect(timeOf(holder)).toBeGreaterThan(taker.ids.status().lease!.ceiling);
  });

  it('one that has renewed behind the first keeps true timestamps', async () => {
    const holder = await world.start();
    for (let i = 0; i < 2; i++) {
      world.store.failOver();
      await world.run(RENEWAL_MS);
    }
    expect(timeOf(holder)).toBe(holder.clock());
    expect(holder.eventTypes).not.toContain('lease-lost');
  });

  it('but not if its lease ran out before the second, though the clocks then step back', async () => {
    const holder = await world.start(ONE_NODE);
    world.store.failOver();
    await world.run(RENEWAL_MS);
    holder.network = refusing;
    await world.run(62_000);
    const kept = world.store.log.length;
    const taker = await world.start(ONE_NODE);
    taker.crash();
    world.store.failOver(kept);
    await (await world.start({ node: 5 })).close();
    world.store.offsetMs = holder.offsetMs = -25_000;
    holder.network = healthy;
    await world.run(RENEWAL_MS);
    expect(timeOf(holder)).toBeGreaterThan(taker.ids.status().lease!.ceiling);
  });

  it('the fence is as long as the longest lease needs', async () => {
    await world.start({ node: 1 });
    await world.start({ node: 2, lease: { durationMs: 10 * LEASE_MS } });
    world.store.failOver();
    await world.start({ node: 3 });
    const { seenAt, until } = world.store.fence();
    expect(until - seenAt).toBe(15 * LEASE_MS);
  });

  it('a long lease that is no longer in use is forgotten', async () => {
    await world.start({ node: 1 });
    await (await world.start({ node: 2, lease: { durationMs: 10 * LEASE_MS } })).close();
    await world.run(41 * LEASE_MS);
    world.store.failOver();
    await world.run(RENEWAL_MS);
    const { seenAt, until } = world.store.fence();
    expect(until - seenAt).toBe(1.5 * LEASE_MS);
  });

  it('a long lease is not forgotten by a clock that is not trusted', async () => {
    const holder = await world.start({ node: 1 });
    await (await world.start({ node: 2, lease: { durationMs: 10 * LEASE_MS } })).close();
    const before = world.store.fence();
    holder.offsetMs = YEAR_MS;
    world.store.offsetMs = 2 * YEAR_MS;
    await world.run(2 * RENEWAL_MS);
    expect(world.store.fence()).toEqual(before);
  });

  it('a lease that is in use is never forgotten, not for a moment', async () => {
    await world.start({ node: 1 });
    await world.start({ node: 2, lease: { durationMs: 3 * LEASE_MS } });
    await (await world.start({ node: 3, lease: { durationMs: 4 * LEASE_MS } })).close();
    world.store.log.length = 0;
    await world.run(40 * LEASE_MS);
    const written = world.store.log.filter(({ key }) => key === 'fence:0');
    const lengths = new Set(written.map(({ next }) => readFence(next)!.leaseMs / LEASE_MS));
    expect([...lengths]).toEqual([4, 3]);
  });

  it('a long lease is remembered until well after a fence has ended', async () => {
    await world.start({ node: 1 });
    await (await world.start({ node: 2, lease: { durationMs: 10 * LEASE_MS } })).close();
    await world.run(19 * LEASE_MS);
    world.store.failOver();
    await world.run(20 * LEASE_MS);
    expect(world.store.fence().leaseMs).toBe(10 * LEASE_MS);
  });

  it('a survivor remembers a long lease whose record was lost', async () => {
    await world.start({ node: 1 });
    const kept = world.store.log.length;
    (await world.start({ node: 2, lease: { durationMs: 10 * LEASE_MS } })).network = refusing;
    await world.run(RENEWAL_MS);
    world.store.failOver(kept);
    await world.run(RENEWAL_MS);
    const { seenAt, until } = world.store.fence();
    expect(until - seenAt).toBe(15 * LEASE_MS);
  });

  it.each([YEAR_MS, -YEAR_MS])(
    'the fence waits while the store’s clock is off by %d ms',
    async (offsetMs) => {
      const holder = await world.start();
      world.store.failOver();
      world.store.offsetMs = offsetMs;
      await world.run(RENEWAL_MS);
      await expect(world.start()).rejects.toThrow('Set the clock right');
      expect([world.store.fence().until, holder.ids.status().lease!.state]).toEqual([0, 'skewed']);
      world.store.offsetMs = 0;
      await world.run(RENEWAL_MS);
      expect(world.store.fence().until - world.store.now).toBeCloseTo(1.5 * LEASE_MS, -3);
    },
  );

  it('a fence that has ended is no news to a new generator', async () => {
    await lagFromNow().then((failOver) => failOver());
    await (await world.start()).close();
    await world.run(2 * LEASE_MS);
    const late = await world.start();
    expect([late.eventTypes, timeOf(late)]).toEqual([['lease-acquired'], late.clock()]);
  });

  it('nothing is fenced with the fence off, but a loss is counted', async () => {
    const holder = await world.start({ lease: { fence: 'off' } });
    world.store.failOver(0);
    await world.run(3 * RENEWAL_MS);
    expect([timeOf(holder), holder.ids.metrics().losses]).toEqual([holder.clock(), 1]);
    expect(world.store.fence()).toBeUndefined();
  });

  it('maxDriftMs leaves the fence on, and refuses IDs until the clock has reached it', async () => {
    const holder = await world.start({ maxDriftMs: 1000 });
    world.store.failOver(0);
    await world.run(3 * RENEWAL_MS);
    expect(world.store.fence()).toBeDefined();
    expect(() => timeOf(holder)).toThrow('further ahead than maxDriftMs allows');
    await world.run(2 * LEASE_MS);
    expect(timeOf(holder)).toBe(holder.clock());
  });
});

describe('a loss that leaves the history as it is', () => {
  it.each([
    ['has vanished', () => undefined],
    ['has fallen', (holder: string) => `v1 ${START + 30_000} ${holder}`],
    ['before its lease ended', () => `v1 ${START + LEASE_MS + 500} 0f other:1`],
  ])('is fenced once when a holder finds that its record: %s', async (cause, replacement) => {
    const holder = await world.start({ node: 7 });
    const text = replacement(world.store.record(7).holder);
    if (text) world.store.scope().set('7', text);
    else world.store.scope().clear();
    await world.run(5 * LEASE_MS);
    expect(holder.events[1].message).toContain(cause);
    expect(world.store.fence().seenAt - START).toBeCloseTo(10_000, -2);
    expect(holder.ids.metrics().losses).toBe(1);
  });

  it('is not suspected when a node is taken after its lease has ended', async () => {
    const holder = await world.start(ONE_NODE);
    holder.network = refusing;
    await world.run(LEASE_MS + 100);
    await world.start(ONE_NODE);
    holder.network = healthy;
    await world.run(RENEWAL_MS);
    expect([holder.ids.status().lease!.state, world.store.fence().until]).toEqual(['lost', 0]);
  });

  it('is fenced when a holder finds its record back, after it saw it taken', async () => {
    world.store.history = undefined;
    const holder = await world.start(ONE_NODE);
    const kept = world.store.log.length;
    holder.network = refusing;
    await world.run(LEASE_MS + 100);
    const taker = await world.start(ONE_NODE);
    holder.network = healthy;
    await world.run(RENEWAL_MS);
    taker.network = refusing;
    world.store.failOver(kept);
    await world.run(RENEWAL_MS);
    expect(timeOf(holder)).toBeGreaterThan(taker.ids.status().lease!.ceiling);
    expect(holder.ids.metrics().losses).toBe(1);
  });

  it('is counted once with the fence off, however often the next claim fails', async () => {
    const holder = await world.start({ node: 1, lease: { fence: 'off' } });
    holder.network = readOnly;
    world.store.scope().delete('1');
    await world.run(3 * RENEWAL_MS);
    expect(holder.ids.metrics().losses).toBe(1);
  });

  it.each(['vanishes', 'falls'])('is fenced when the fence itself %s', async (how) => {
    const holder = await world.start();
    const pins = world.store.scope('pins:default');
    if (how === 'falls') {
      world.store.failOver();
      await world.run(RENEWAL_MS);
      pins.set('fence:0', pins.get('fence:0')!.replace(/^(v1 \S+) \d+ \d+/, '$1 0 0'));
    } else pins.delete('fence:0');
    const before = holder.ids.fencedUntil();
    await world.run(RENEWAL_MS);
    expect(world.store.fence().until).toBeGreaterThanOrEqual(Math.max(before + 30_000, START));
  });

  describe('under “strict”', () => {
    const STRICT = { lease: { range: [0, 0], fence: 'strict' } } as const;

    async function settled() {
      await (await world.start({ ...STRICT, node: 1 })).close();
      await world.run(2 * LEASE_MS);
    }

    it('is fenced by the first to start after a wipe', async () => {
      await settled();
      const holder = await world.start(STRICT);
      world.store.wipe();
      const newcomer = await world.start(STRICT);
      expect(timeOf(newcomer)).toBeGreaterThan(holder.ids.status().lease!.ceiling);
    });

    it('is fenced by a claim that the wipe overtook', async () => {
      await settled();
      const holder = await world.start(STRICT);
      const slow = world.spawn();
      const trapped = slow.trap(isNodeRead);
      const starting = slow.launch(STRICT);
      const read = await world.until(trapped);
      world.store.wipe();
      read.deliver();
      const ids = await world.until(starting);
      expect(timeOf({ ids })).toBeGreaterThan(holder.ids.status().lease!.ceiling);
    });
  });
});

describe('behind a fence', () => {
  beforeEach(() => lagFromNow().then((failOver) => failOver()));

  it.each([ONE_NODE, { node: 0 }])('a released node is claimed at once (%j)', async (options) => {
    let last = 0;
    for (let restart = 0; restart < 50; restart++) {
      const replica = await world.start(options);
      const time = timeOf(replica);
      expect(time).toBeGreaterThan(last);
      last = time;
      await world.until(replica.ids.retire());
    }
    expect(world.now).toBeLessThan(1000);
  });

  it('a crashed fixed node is claimed after one lease', async () => {
    const crashed = await world.start({ node: 0 });
    crashed.crash();
    const next = await world.start({ node: 0 });
    expect(world.now).toBeGreaterThan(LEASE_MS);
    expect(world.now).toBeLessThan(LEASE_MS + 1000);
    expect(timeOf(next)).toBeGreaterThan(crashed.ids.status().lease!.ceiling);
  });

  it('a live twin is refused, though its ceiling stands still', async () => {
    const twin = await world.start({ node: 0 });
    const { ceiling } = twin.ids.status().lease!;
    await expect(world.start({ node: 0 })).rejects.toThrow('which is alive');
    expect([world.store.record(0).ceiling, world.now < 11_000]).toEqual([ceiling, true]);
  });

  it('no ceiling goes more than half a lease past it', async () => {
    const holder = await world.start({ node: 0, layout: 'twitter' });
    holder.offsetMs = YEAR_MS;
    for (let i = 0; i < 3; i++) {
      timeOf(holder);
      await world.run(RENEWAL_MS);
    }
    expect(world.store.record(0).ceiling).toBe(world.store.fence().until + LEASE_MS / 2);
  });

  it('a raise that was never answered is not made twice', async () => {
    const process = world.spawn();
    void process.trap(isFenceWrite).then((raise) => raise.commit().fail());
    await process.start();
    const { seenAt, until } = world.store.fence();
    expect(until - seenAt).toBe(1.5 * LEASE_MS);
  });
});
