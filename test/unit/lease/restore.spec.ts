import { beforeEach, describe, expect, it } from '@jest/globals';
import { layouts } from 'nestjs-snowflake-id/core';
import {
  healthy,
  isFenceWrite,
  isNodeRead,
  isNodeWrite,
  refusing,
} from '../../support/virtual-store.js';
import { World } from '../../support/virtual-world.js';

const LEASE_MS = 60_000;
const RENEWAL_MS = 10_020;
const ONE_NODE = { lease: { range: [0, 0] } } as const;

const timeOf = ({ ids }) => layouts.twitter.timestampOf(ids.nextId());
const ceilingOf = ({ ids }) => ids.status().lease.ceiling;
const fenceLength = () => world.store.fence().until - world.store.fence().seenAt;
let world: World;

beforeEach(() => {
  world = new World();
  world.store.history = 'history 0';
  world.store.identity = 'table 0';
});

/** Resolves to the restore of a dump from an earlier deploy. */
async function dump() {
  await (await world.start(ONE_NODE)).close();
  const kept = world.store.log.length;
  return () => world.store.loadDump(kept);
}

function startWithoutIdentity(options = {}) {
  const process = world.spawn();
  process.readsIdentity = false;
  return process.start(options);
}

describe('after a dump is restored', () => {
  it.each(['history 0', undefined])(
    'a new replica starts above all that was lost (history: %s)',
    async (history) => {
      world.store.history = history;
      const restore = await dump();
      const holder = await world.start(ONE_NODE);
      restore();
      expect(timeOf(await world.start(ONE_NODE))).toBeGreaterThan(ceilingOf(holder));
    },
  );

  it('a dump that was made after a wipe is noticed too', async () => {
    const holder = await world.start(ONE_NODE);
    world.store.wipe();
    await world.run(10 * LEASE_MS);
    const kept = world.store.log.length;
    await world.run(5 * LEASE_MS + 3000);
    world.store.loadDump(kept);
    expect(timeOf(await world.start(ONE_NODE))).toBeGreaterThan(ceilingOf(holder));
  });

  it('the fence of an earlier restart does not pass for its own', async () => {
    const witness = await world.start({ node: 1 });
    world.store.failOver();
    await world.run(3 * LEASE_MS);
    witness.crash();
    const kept = world.store.log.length;
    const restore = () => world.store.loadDump(kept);
    const holder = await world.start(ONE_NODE);
    restore();
    expect(timeOf(await world.start(ONE_NODE))).toBeGreaterThan(ceilingOf(holder));
  });

  it('nor does a fence in the dump that is newer than the one a replica has read', async () => {
    await (await world.start(ONE_NODE)).close();
    const slow = world.spawn();
    const starting = slow.launch(ONE_NODE);
    const read = await world.until(slow.trap(isNodeRead));
    await world.until(world.spawn().command().raiseFence());
    const kept = world.store.log.length;
    const holder = await world.start(ONE_NODE);
    world.store.loadDump(kept);
    read.deliver();
    expect(timeOf({ ids: await world.until(starting) })).toBeGreaterThan(ceilingOf(holder));
  });

  it('one fence is raised, however many replicas notice', async () => {
    const restore = await dump();
    for (let i = 0; i < 5; i++) await world.start();
    restore();
    await world.until(Promise.all(Array.from({ length: 20 }, () => world.spawn().launch())));
    await world.run(LEASE_MS);
    expect(fenceLength()).toBe(1.5 * LEASE_MS);
  });

  it('the fence is raised though the first to notice crashes before it does so', async () => {
    const restore = await dump();
    const holder = await world.start(ONE_NODE);
    restore();
    const first = world.spawn();
    void first.launch(ONE_NODE);
    await world.until(first.trap(isFenceWrite));
    expect(timeOf(await world.start(ONE_NODE))).toBeGreaterThan(ceilingOf(holder));
  });

  it('a claim that was sent before does not count', async () => {
    const restore = await dump();
    const slow = world.spawn();
    const starting = slow.launch(ONE_NODE);
    const claim = await world.until(slow.trap(isNodeWrite));
    const holder = await world.start(ONE_NODE);
    restore();
    claim.deliver();
    expect(timeOf({ ids: await world.until(starting) })).toBeGreaterThan(ceilingOf(holder));
  });

  it('nor does a renewal', async () => {
    const holder = await world.start(ONE_NODE);
    const kept = world.store.log.length;
    holder.network = refusing;
    await world.run(LEASE_MS + 100);
    holder.network = healthy;
    const renewal = await world.until(holder.trap(isNodeWrite));
    const taker = await world.start(ONE_NODE);
    world.store.loadDump(kept);
    renewal.deliver();
    await world.run(20);
    expect(timeOf(holder)).toBeGreaterThan(ceilingOf(taker));
  });

  it('a running replica raises the fence, though the dump has no record of the identity', async () => {
    const holder = await world.start();
    world.store.scope('pins:default').delete('identity:0');
    world.store.loadDump();
    await world.run(RENEWAL_MS);
    expect([holder.ids.metrics().losses, timeOf(holder)]).toEqual([1, holder.clock()]);
  });

  it('a fence by hand is the only one', async () => {
    (await dump())();
    await world.until(world.spawn().command().raiseFence());
    await world.start();
    expect(fenceLength()).toBe(1.5 * LEASE_MS);
  });
});

describe('replicas that differ in whether they can read the identity', () => {
  it('raise no fence against each other, whichever starts first', async () => {
    await startWithoutIdentity();
    const reader = await world.start();
    await startWithoutIdentity();
    for (const readsIdentity of [false, true]) {
      reader.readsIdentity = readsIdentity;
      await world.run(LEASE_MS);
    }
    expect(world.store.fence().until).toBe(0);
  });

  it('notice a dump that was made just after the other had fenced a restart', async () => {
    const holder = await world.start(ONE_NODE);
    world.store.failOver();
    await startWithoutIdentity();
    const kept = world.store.log.length;
    await world.run(10 * LEASE_MS + 3000);
    world.store.loadDump(kept);
    expect(timeOf(await world.start(ONE_NODE))).toBeGreaterThan(ceilingOf(holder));
  });

  it('all obey the fence of one that can', async () => {
    const restore = await dump();
    const holder = await startWithoutIdentity(ONE_NODE);
    restore();
    await world.start({ node: 1 });
    expect(timeOf(await startWithoutIdentity(ONE_NODE))).toBeGreaterThan(ceilingOf(holder));
  });
});

it('a damaged record of the identity stops start-up, and is left as it is', async () => {
  world.store.scope('pins:default').set('identity:0', 'v1 rubbish');
  await expect(world.start()).rejects.toThrow('"identity:0" in scope "pins:default" is damaged');
  expect(world.store.scope('pins:default').get('identity:0')).toBe('v1 rubbish');
});
