import { beforeEach, describe, expect, it } from '@jest/globals';
import { layouts } from 'nestjs-snowflake-id/core';
import { healthy, isFenceWrite, isNodeWrite, refusing } from '../../support/virtual-store.js';
import { START, World } from '../../support/virtual-world.js';

const LEASE_MS = 60_000;
const RENEWAL_MS = 10_020;
const ON = { lease: { range: [0, 0], fence: 'on' } } as const;
const STRICT = { lease: { range: [0, 0], fence: 'strict' } } as const;

const timeOf = ({ ids }) => layouts.twitter.timestampOf(ids.nextId());
const ceilingOf = ({ ids }) => ids.status().lease.ceiling;
const messageOf = ({ events }, type) => events.find((event) => event.type === type).message;
let world: World;

beforeEach(() => {
  world = new World();
});

describe('under “strict”, on a store that tells no history', () => {
  it('a namespace that was used without a fence record has lost nothing', async () => {
    const old = await world.start({ ...ON, node: 1 });
    const upgraded = await world.start(STRICT);
    await world.run(LEASE_MS);
    expect(timeOf(upgraded)).toBe(upgraded.clock());
    expect([old.eventTypes, upgraded.eventTypes]).toEqual([['lease-acquired'], ['lease-acquired']]);
    expect(world.store.fence().until).toBe(0);
  });

  it('a wipe after that upgrade is a loss', async () => {
    await (await world.start(ON)).close();
    const holder = await world.start(STRICT);
    world.store.wipe();
    expect(timeOf(await world.start(STRICT))).toBeGreaterThan(ceilingOf(holder));
  });

  it('pins without a node record are no sign of an upgrade', async () => {
    const holder = await world.start(ON);
    world.store.wipe();
    const other = world.spawn();
    void other.launch(ON);
    await world.until(other.trap(isNodeWrite));
    expect(timeOf(await world.start(STRICT))).toBeGreaterThan(ceilingOf(holder));
  });

  it('nor are pins beside an exclusion', async () => {
    const holder = await world.start(ON);
    world.store.wipe();
    const other = world.spawn();
    void other.launch(ON);
    await world.until(other.trap(isNodeWrite));
    await world.until(world.spawn().command().exclusions.exclude(7, 'java'));
    expect(timeOf(await world.start(STRICT))).toBeGreaterThan(ceilingOf(holder));
  });

  it('nor are pins that were written after the wipe, beside a claim that arrived late', async () => {
    const holder = await world.start(ON);
    world.store.wipe();
    world.store.scope().set('5', `v1 ${START + LEASE_MS} 0f late:1`);
    const first = world.spawn();
    void first.launch(STRICT);
    await world.until(first.trap(isFenceWrite));
    expect(timeOf(await world.start(STRICT))).toBeGreaterThan(ceilingOf(holder));
  });

  it('nor is a late claim, if the pins that start-up saw are gone', async () => {
    const holder = await world.start(ON);
    const newcomer = world.spawn();
    const starting = newcomer.launch(STRICT);
    const read = await world.until(newcomer.trap(({ key }) => key === 'fence:0'));
    world.store.wipe();
    world.store.scope().set('5', `v1 ${START + LEASE_MS} 0f late:1`);
    read.deliver();
    expect(timeOf({ ids: await world.until(starting) })).toBeGreaterThan(ceilingOf(holder));
  });
});

it('a store that tells its history has lost writes if only its fence record is missing', async () => {
  world.store.history = 'history 0';
  const holder = await world.start({ ...ON, node: 1 });
  world.store.scope('pins:default').delete('fence:0');
  expect(timeOf(await world.start(STRICT))).toBeGreaterThan(ceilingOf(holder));
});

describe('the fence of a wiped store, if it was raised for too short a lease,', () => {
  const LONG = { lease: { ...STRICT.lease, durationMs: 5 * LEASE_MS } };

  async function wipeUnderLongLease() {
    const holder = await world.start(LONG);
    const survivor = await world.start({ ...LONG, node: 1 });
    await world.run(10 * LEASE_MS + 1000);
    holder.crash();
    world.store.wipe();
    await world.start({ ...STRICT, node: 2 });
    return { holder, survivor };
  }

  it('is raised again by a newcomer with a longer one', async () => {
    const { holder } = await wipeUnderLongLease();
    expect(timeOf(await world.start(LONG))).toBeGreaterThan(ceilingOf(holder));
  });

  it('is raised again by a survivor that knew of a longer one', async () => {
    await world.start({ ...STRICT, node: 3 });
    const { holder, survivor } = await wipeUnderLongLease();
    survivor.crash();
    await world.run(RENEWAL_MS);
    expect(world.store.fence().until).toBeGreaterThan(ceilingOf(holder));
  });

  it('is left alone once such a lease would have ended', async () => {
    await world.start({ ...STRICT, node: 2 });
    await world.run(8 * LEASE_MS);
    const newcomer = await world.start(LONG);
    expect(timeOf(newcomer)).toBe(newcomer.clock());
  });
});

describe('the line about a fence', () => {
  it('says “new or wiped” to each replica that starts behind the fence of an empty store', async () => {
    for (const node of [1, 2]) {
      const replica = await world.start({ ...STRICT, node });
      expect(messageOf(replica, 'store-fenced')).toMatch(/new or wiped.*up to 90 s ahead/);
    }
  });

  it('tells a running replica of a loss, and never that there is nothing to do', async () => {
    const holder = await world.start({ ...ON, node: 1 });
    world.store.wipe();
    await world.start(STRICT);
    await world.run(RENEWAL_MS);
    expect(messageOf(holder, 'store-fenced')).toMatch(/lost records.*s ahead/);
    expect(JSON.stringify(holder.events)).not.toContain('need do nothing');
  });
});

describe('a replica that was cut off for a lease', () => {
  async function comesBackAfter(loss: () => Promise<unknown>, options: typeof ON | typeof STRICT) {
    world.store.history = 'history 0';
    const holder = await world.start(options);
    holder.network = refusing;
    await loss();
    await world.run(LEASE_MS);
    holder.network = healthy;
    await world.run(RENEWAL_MS);
    return holder;
  }

  it('counts a restart that emptied the store, though a newcomer has hidden it', async () => {
    const holder = await comesBackAfter(() => {
      world.store.failOver(0);
      return world.start(ON);
    }, ON);
    expect(holder.ids.metrics().losses).toBe(1);
    expect(messageOf(holder, 'lease-lost')).toContain('IDs may have repeated');
    expect(JSON.stringify(holder.events)).not.toContain('IDs stay unique');
  });

  it('does not call it safe if the store lost a fence that stood', async () => {
    const holder = await comesBackAfter(async () => {
      await world.run(1000);
      world.store.failOver(0);
      await world.start(STRICT);
    }, STRICT);
    expect(messageOf(holder, 'lease-lost')).toContain('IDs may have repeated');
    expect(JSON.stringify(holder.events)).not.toContain('IDs stay unique');
  });

  it('says on what its safety rests, since a wipe can leave no sign', async () => {
    const holder = await comesBackAfter(() => {
      world.store.wipe();
      return world.start(ON);
    }, ON);
    expect(messageOf(holder, 'lease-lost')).toContain('unless the store was wiped or restored');
  });
});
