import { beforeEach, describe, expect, it } from '@jest/globals';
import { defineLayout, LeaseError } from 'nestjs-snowflake-id/core';
import { isNodeWrite } from '../../support/virtual-store.js';
import { World } from '../../support/virtual-world.js';

const counter = (bits: number, fence: 'on' | 'strict' = 'on') => ({
  layout: defineLayout({ fields: [{ name: 'sequence', bits }] }),
  lease: { fence },
});
const [WIDE, NARROW] = [counter(42), counter(41)];

const next = ({ ids }) => Number(ids.nextId());
const ceilingOf = ({ ids }) => ids.status().lease.ceiling;
const countAbove = (options, highest) =>
  world.until(world.spawn().command(options).countAbove(highest));
let world: World;

beforeEach(() => {
  world = new World();
  world.store.history = 'history 0';
  world.store.identity = 'table 0';
});

/** Starts and closes a generator, and resolves to the number of writes up to then. */
async function earlierDeploy(options) {
  await (await world.start(options)).close();
  return world.store.log.length;
}

describe('a counter of at least 42 bits', () => {
  it.each(['failOver', 'loadDump'] as const)('skips all that was lost in %s', async (loss) => {
    const kept = await earlierDeploy(WIDE);
    const holder = await world.start(WIDE);
    await world.until(holder.ids.nextIdsAsync(100_000));
    world.store[loss](kept);
    const newcomer = await world.start(WIDE);
    expect(next(newcomer)).toBeGreaterThan(ceilingOf(holder));
    expect(newcomer.events[0].message).toContain('has no timestamp');
  });

  it('goes on by itself after a restart of the store', async () => {
    const holder = await world.start(counter(53));
    world.store.failOver();
    expect(new Set(await world.until(holder.ids.nextIdsAsync(50_000))).size).toBe(50_000);
    expect(holder.ids.metrics().losses).toBe(1);
    expect(holder.eventTypes).toEqual(['lease-acquired', 'store-fenced']);
  });

  it('counts no faster than the next fence can cover', async () => {
    await earlierDeploy(WIDE);
    world.store.failOver();
    const holder = await world.start(WIDE);
    const kept = world.store.log.length;
    await world.until(holder.ids.nextIdsAsync(200_000));
    holder.crash();
    world.store.failOver(kept);
    expect(next(await world.start(WIDE))).toBeGreaterThan(ceilingOf(holder));
  });

  it('stops asking for blocks when it is idle, though the limit has kept them small', async () => {
    await earlierDeploy(WIDE);
    world.store.failOver();
    const holder = await world.start(WIDE);
    await world.until(holder.ids.nextIdsAsync(40_000));
    await world.run(30_000);
    holder.calls.length = 0;
    await world.run(30_000);
    expect([holder.calls.length, holder.keptAlive]).toEqual([0, false]);
  });

  it('does not use a block that was sent before a failover', async () => {
    const kept = await earlierDeploy(WIDE);
    const slow = world.spawn();
    const starting = slow.launch(WIDE);
    const write = await world.until(slow.trap(isNodeWrite));
    const holder = await world.start(WIDE);
    world.store.failOver(kept);
    write.deliver();
    expect(next({ ids: await world.until(starting) })).toBeGreaterThan(ceilingOf(holder));
  });

  it('raises the fence when its ceiling has fallen, with no other sign of a loss', async () => {
    const first = await world.start(WIDE);
    const second = await world.start(WIDE);
    world.store.scope().clear();
    await world.until(first.ids.nextIdsAsync(10_000));
    expect(await world.until(first.ids.nextIdsAsync(5).then(([id]) => +id))).toBeGreaterThan(
      ceilingOf(second),
    );
  });

  it('refuses a ceiling that is too high for a fence to cover', async () => {
    world.store.scope().set('0', `v1 ${2 ** 41} 0f operator:1`);
    await expect(world.start(WIDE)).rejects.toThrow('SNOWFLAKE_FENCE=off');
  });

  it("takes no operator's word for the highest value, which a running replica may pass", async () => {
    await expect(countAbove(WIDE, 50)).rejects.toThrow('Leave --above out');
    await world.start(WIDE);
    await expect(countAbove(WIDE, 0)).rejects.toThrow('Leave --above out');
  });

  it('goes on above all that a wipe took, after a fence by hand', async () => {
    const holder = await world.start(WIDE);
    world.store.wipe();
    await world.until(world.spawn().command(WIDE).raiseFence());
    expect(next(await world.start(counter(42, 'strict')))).toBeGreaterThan(ceilingOf(holder));
  });
});

describe('a narrower counter', () => {
  it('warns at start-up that a restart of the store would stop it, if one would', async () => {
    const warningsOf = async (options, history?: string) => {
      world = new World();
      world.store.history = history;
      const { events } = await world.start(options);
      return events.filter(({ type }) => type === 'config-warning').map(({ message }) => message);
    };
    expect(await warningsOf(NARROW, 'a')).toEqual([expect.stringContaining('fence --above N')]);
    expect(await warningsOf(WIDE, 'a')).toEqual([]);
    expect(await warningsOf(NARROW)).toEqual([]);
    expect(await warningsOf({ ...NARROW, lease: { fence: 'off' } }, 'a')).toEqual([]);
  });

  it('takes no block after a loss, until the operator says where to go on', async () => {
    const kept = await earlierDeploy(NARROW);
    const holder = await world.start(NARROW);
    world.store.failOver(kept);
    await expect(world.start(NARROW)).rejects.toThrow(/Stop every replica.*fence --above/);
    expect(holder.ids.nextIds(10_000).at(-1)).toBe('20000');
    await world.run(100);
    expect(() => holder.ids.nextId()).toThrow(LeaseError);
    expect(holder.ids.status()).toMatchObject({ canIssue: false, lease: { state: 'lost' } });

    await countAbove(NARROW, 50_000);
    await world.run(1100);
    expect(next(holder)).toBe(50_001);
  });

  it('does not trust that value after the next loss', async () => {
    await countAbove(NARROW, 50_000);
    const kept = world.store.log.length;
    await world.start(NARROW);
    world.store.failOver(kept);
    await expect(world.start(NARROW)).rejects.toThrow('fence --above');
  });
});

describe.each([42, 41])('a counter of %d bits under “strict”', (bits) => {
  const options = counter(bits, 'strict');

  it('does not start from 1 in an empty store, until the operator says that it is new', async () => {
    for (let i = 0; i < 2; i++) await expect(world.start(options)).rejects.toThrow('--above 0');
    await countAbove(options, 0);
    expect(next(await world.start(options))).toBe(1);
  });

  it('counts on in a namespace that was used without a fence record', async () => {
    await earlierDeploy({ ...options, lease: { fence: 'off' } });
    expect(next(await world.start(options))).toBe(10_001);
  });
});
