import { hostname } from 'node:os';
import { beforeEach, describe, expect, it } from '@jest/globals';
import { layouts, LeaseError } from 'nestjs-snowflake-id/core';
import { isNodeRead } from '../../support/virtual-store.js';
import { START, World } from '../../support/virtual-world.js';

const LABEL = `${hostname()}:${process.pid}`;
let world: World;

beforeEach(() => {
  world = new World();
});

async function startMany(count: number, options = {}) {
  const starts = Array.from({ length: count }, () => world.spawn().launch(options));
  return (await world.until(Promise.all(starts))).map((ids) => ids.status().node);
}

describe('a complete node with a store', () => {
  it('is reserved for one lease', async () => {
    const { ids } = await world.start({ node: { datacenter: 1, worker: 7 } });
    expect(layouts.twitter.decode(ids.nextId()).fields).toEqual({ datacenter: 1, worker: 7 });
    expect([...world.store.scope().keys()]).toEqual(['39']);
    expect(world.store.record(39).ceiling - world.store.now).toBeCloseTo(60_000, -1);
  });

  it('is refused while a live twin has it, by name and within one renewal', async () => {
    await world.start({ node: 7 });
    const twin = world.start({ node: 7 });
    await expect(twin).rejects.toThrow(LeaseError);
    await expect(twin).rejects.toThrow(`Node 7 is in use by ${LABEL}, which is alive`);
    expect(world.now).toBeLessThan(11_000);
  });

  it('waits out a crashed predecessor, with one log line, for at most one lease', async () => {
    const crashed = await world.start({ node: 7 });
    const last = crashed.ids.nextBigInt();
    crashed.crash();
    const next = await world.start({ node: 7 });
    expect(world.now).toBeGreaterThan(60_000);
    expect(world.now).toBeLessThan(60_010);
    expect(next.eventTypes).toEqual(['lease-waiting', 'lease-acquired']);
    expect(next.events[0].message).toContain(LABEL);
    expect(next.ids.nextBigInt()).toBeGreaterThan(last);
  });

  it('gives up after one lease on a reservation that reaches further, however slow the store', async () => {
    world.store.scope().set('7', `v1 ${START + 3_600_000} 0f far:1`);
    const slow = world.spawn();
    slow.network = (call) => call.deliver(200, 200);
    await expect(slow.start({ node: 7 })).rejects.toThrow(
      'reserved by far:1 until 2030-01-01T01:00:00.000Z',
    );
    expect(world.now).toBeLessThan(65_000);
  });

  it.each([0, 5000])(
    'follows a clean shutdown without a warning, on a machine %d ms ahead of the store',
    async (aheadMs) => {
      const first = await world.start({ node: 7 }, aheadMs);
      first.ids.nextId();
      await first.close();
      const next = await world.start({ node: 7 }, aheadMs);
      expect(next.eventTypes).toEqual(['lease-acquired']);
      expect(world.now).toBeLessThan(aheadMs + 10);
    },
  );
});

describe('a leased node', () => {
  it('keeps the fields that are given, and leases the rest', async () => {
    const nodes = await startMany(32, { node: { datacenter: 3 } });
    expect(nodes.toSorted((a, b) => a - b)).toEqual(Array.from({ length: 32 }, (_, i) => 96 + i));
  });

  it('stays in lease.range, which counts the leased fields alone', async () => {
    const nodes = await startMany(3, { node: { worker: 1 }, lease: { range: [2, 4] } });
    expect(new Set(nodes)).toEqual(new Set([65, 97, 129]));
  });

  it('is among the first 1,024 by default, and picked at random', async () => {
    const highest = Math.max(...(await startMany(20, { layout: 'sonyflake' })));
    expect(highest).toBeGreaterThan(512);
    expect(highest).toBeLessThan(1024);
  });

  it('can come from a range that is too large to list', async () => {
    const nodes = await startMany(3, { layout: 'boundary', lease: { range: [0, 2 ** 48 - 1] } });
    expect(Math.min(...nodes)).toBeGreaterThan(2 ** 32);
  });

  it('goes to each of 200 generators that start together on 200 nodes', async () => {
    expect(new Set(await startMany(200, { lease: { range: [0, 199] } })).size).toBe(200);
  });

  it('is refused at once when none is free, with the lease that ends first', async () => {
    const options = { lease: { range: [0, 1] } } as const;
    const { ids } = await world.start(options);
    await world.run(100);
    await world.start(options);
    await expect(world.start(options)).rejects.toThrow(
      new RegExp(`No node is free: all 2 .* on node ${ids.status().node}, at 2030-01-01T00:01:00`),
    );
    expect(world.now).toBeLessThan(200);
  });

  it('is free again one lease after a crash', async () => {
    const options = { lease: { range: [5, 5] } } as const;
    (await world.start(options)).crash();
    await world.run(57_000);
    await expect(world.start(options)).rejects.toThrow('No node is free');
    await world.run(2000);
    expect((await world.start(options)).ids.status().node).toBe(5);
  });

  it.each([0, 5000])(
    'never runs out over clean restarts, on a machine %d ms ahead of the store',
    async (aheadMs) => {
      const issued = new Set<string>();
      for (let i = 0; i < 200; i++) {
        const { ids, close } = await world.start({ lease: { range: [0, 3] } }, aheadMs);
        issued.add(ids.nextId());
        await close();
      }
      expect(issued.size).toBe(200);
    },
  );

  it.each([
    [{ node: 7 }, 'twitter'],
    [{}, 'twitter'],
    [{}, 'sonyflake'],
  ] as const)(
    'is claimed in a few reads among 800 replicas (%j on %s)',
    async (options, layout) => {
      for (let node = 100; node < 900; node++) {
        world.store.scope().set(String(node), `v1 ${START + 60_000} 0f other:1`);
      }
      let records = 0;
      for (let i = 0; i < 20; i++) {
        const replica = await world.start({ ...options, layout });
        const replies = replica.calls
          .filter(isNodeRead)
          .map(({ result }) => result as { values: object });
        records += replies.flatMap(({ values }) => Object.keys(values)).length;
        await replica.close();
      }
      expect(records / 20).toBeLessThan(10);
    },
  );

  it('is found among many that are taken, in a layout with too many to read at once', async () => {
    for (let node = 0; node < 1024; node++) {
      if (node !== 700) world.store.scope().set(String(node), `v1 ${START + 60_000} 0f other:1`);
    }
    expect((await world.start({ layout: 'sonyflake' })).ids.status().node).toBe(700);
  });

  it('is leased apart in each namespace', async () => {
    for (const namespace of ['orders', 'Orders', 'orders:1']) {
      const { ids } = await world.start({ lease: { namespace, range: [0, 0] } });
      expect(ids.status().lease).toMatchObject({ namespace, state: 'held' });
    }
  });
});
