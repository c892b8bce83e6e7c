import { AsyncLocalStorage } from 'node:async_hooks';
import { hostname } from 'node:os';
import { beforeEach, describe, expect, it } from '@jest/globals';
import { GeneratorClosedError, layouts } from 'nestjs-snowflake-id/core';
import { hanging, isNodeRead, isNodeWrite, refusing } from '../../support/virtual-store.js';
import { START, World } from '../../support/virtual-world.js';

let world: World;

beforeEach(() => {
  world = new World();
});

describe('a held lease', () => {
  it('shows in status() and in one event', async () => {
    const { ids, events } = await world.start({ node: 7, lease: { namespace: 'orders' } });
    expect(JSON.parse(JSON.stringify(ids.status())).lease).toEqual({
      state: 'held',
      namespace: 'orders',
      holder: `${hostname()}:${process.pid}`,
      ceiling: world.store.record(7, 'nodes:0:orders').ceiling,
      skewMs: 0,
    });
    const message = expect.stringMatching(/^Reserved node 7 in namespace "orders" /);
    expect(events).toEqual([{ type: 'lease-acquired', level: 'info', node: 7, message }]);
  });

  it.each([
    { reads: 1, count: 0, fence: 'off', history: 'a' },
    { reads: 3, count: 0, fence: 'on', history: undefined },
    { reads: 3, count: 1000, fence: 'on', history: 'a' },
  ] as const)(
    'costs one write and $reads reads each sixth of a lease, at $count IDs a call',
    async ({ reads, count, fence, history }) => {
      world.store.history = history;
      const { ids, calls } = await world.start({ node: 7, lease: { fence } });
      await world.run(10_100);
      calls.length = 0;
      while (world.now < 70_100) {
        ids.nextIds(count);
        await world.until(ids.nextIdsAsync(count));
        await world.run(500);
      }
      // One more read in each lease is for the exclusions.
      expect([calls.filter(isNodeWrite).length, calls.length]).toEqual([6, 6 * (1 + reads) + 1]);
      expect(world.store.record(7).ceiling - START).toBeCloseTo(130_000, -2);
    },
  );

  it('is never renewed by a sync call, however stale it is', async () => {
    const holder = await world.start();
    holder.offsetMs = 600_000;
    holder.calls.length = 0;
    holder.ids.nextIds(10_000);
    holder.ids.status();
    expect(holder.calls).toEqual([]);
  });

  it('is renewed outside the async context of the request that found it stale', async () => {
    const transaction = new AsyncLocalStorage<string>();
    const holder = await world.start();
    const contexts: unknown[] = [];
    holder.network = (call) => (contexts.push(transaction.getStore()), call.deliver());
    holder.offsetMs = world.store.offsetMs = 600_000;
    await world.until(transaction.run('a request', () => holder.ids.nextIdAsync()));
    expect(new Set(contexts)).toEqual(new Set([undefined]));
  });

  it('lets a burst borrow ticks without waiting, and keeps them from the next holder', async () => {
    const first = await world.start({ node: 7, borrowMs: 50 });
    const before = first.host.elapsed();
    const { timestamp } = layouts.twitter.decode(first.ids.nextIds(51 * 4096).at(-1)!);
    expect([first.host.elapsed(), timestamp]).toEqual([before, first.clock() + 50]);
    await first.close();
    const next = await world.start({ node: 7 });
    expect(layouts.twitter.decode(next.ids.nextId()).timestamp).toBeGreaterThan(timestamp);
  });
});

describe('close()', () => {
  it('lowers the ceiling to the last tick used, once, and leaves nothing running', async () => {
    const holder = await world.start({ layout: 'safe53', node: 7 });
    await world.run(25_500);
    holder.ids.nextId();
    await world.run(2000);
    await world.until(Promise.all([holder.ids.close(), holder.ids.close()]));
    expect(world.store.record(7).ceiling).toBe(START + 25_000);
    expect(holder.eventTypes).toEqual(['lease-acquired', 'lease-released']);
    expect(holder.ids.status()).toMatchObject({ canIssue: false, lease: { state: 'released' } });
    expect(holder.timers.size).toBe(0);
  });

  it('survives one dropped connection', async () => {
    const holder = await world.start({ node: 7 });
    void holder.trap(isNodeRead).then(refusing);
    await holder.close();
    expect(world.store.record(7).ceiling).toBe(0);
  });

  it.each([
    [refusing, 'connection refused'],
    [hanging, 'no answer within 3000 ms'],
  ])('ends within 3 s and says why if the release fails (%#)', async (network, cause) => {
    const holder = await world.start({ node: 7 });
    holder.network = network;
    const before = world.now;
    const closing = holder.ids.close();
    expect(holder.keptAlive).toBe(true);
    await world.until(closing);
    expect(world.now - before).toBeLessThanOrEqual(3000);
    expect(holder.events[1]).toMatchObject({
      type: 'release-failed',
      message: expect.stringContaining(cause),
    });
    expect(holder.keptAlive).toBe(false);
  });

  it('rejects an async call that is waiting for a renewal', async () => {
    const holder = await world.start();
    holder.network = hanging;
    holder.offsetMs = 600_000;
    const waiting = holder.ids.nextIdAsync();
    void holder.ids.close();
    await expect(waiting).rejects.toThrow(GeneratorClosedError);
  });

  it.each(['lease-lost', 'lease-acquired'])(
    'leaves no node reserved when a listener calls it on %s',
    async (type) => {
      let close: (() => Promise<void>) | undefined;
      const holder = await world.start({
        onEvent: (event) => void (event.type === type && close?.()),
      });
      close = holder.ids.close;
      world.store.scope().clear();
      await world.run(60_000);
      expect([...world.store.scope().values()].filter((text) => !/^v1 \d+ 0 /.test(text))).toEqual(
        [],
      );
      expect(holder.eventTypes.slice(-2)).toEqual([type, 'lease-released']);
      expect(holder.timers.size).toBe(0);
    },
  );
});
