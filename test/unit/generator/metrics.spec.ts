import { beforeEach, describe, expect, it } from '@jest/globals';
import { defineLayout } from 'nestjs-snowflake-id/core';
import { clockedGenerator } from '../../support/clocked-generator.js';
import { refusing } from '../../support/virtual-store.js';
import { World } from '../../support/virtual-world.js';

let world: World;

beforeEach(() => {
  world = new World();
});

describe('metrics()', () => {
  it('counts the IDs of every kind of call, and the calls that got none', async () => {
    const { ids } = await clockedGenerator();
    const calls = [ids.nextId, ids.nextBigInt, () => ids.nextIds(10), ids.nextIdAsync];
    for (const call of [...calls, () => ids.nextIdsAsync(5000)]) await call();
    expect(() => ids.nextIds(-1)).toThrow('count is -1');
    expect(ids.metrics()).toEqual({
      issued: 5013,
      refused: 0,
      driftMs: 0,
      reserve: null,
      losses: 0,
    });

    const waiting = ids.nextIdsAsync(100_000);
    await ids.close();
    await Promise.allSettled([waiting, ...calls.map(async (call) => call())]);
    expect(ids.metrics()).toMatchObject({ issued: 5013, refused: 5 });
  });

  it('shows a lead after a step back', async () => {
    const { ids, clock } = await clockedGenerator();
    ids.nextId();
    clock.now -= 5000;
    expect(ids.metrics().driftMs).toBe(5000);
  });

  it('shows how stale IDs are in an outage, and the reserve as it is spent', async () => {
    const process = await world.start();
    const { metrics, nextIds, close } = process.ids;
    expect(metrics().reserve! / 4096).toBeCloseTo(60_000, -2);
    process.network = refusing;
    await world.run(56_000);
    const before = metrics();
    expect([before.driftMs, before.reserve]).toEqual([expect.closeTo(-6000, -2), 10_001 * 4096]);
    nextIds(300_000);
    expect(metrics().reserve).toBe(before.reserve! - 300_000);
    void close();
    expect(metrics().reserve).toBe(0);
  });

  it('shows what a counter has left, and its losses', async () => {
    const layout = defineLayout({ fields: [{ name: 'sequence', bits: 50 }] });
    const { ids } = await world.start({ layout });
    ids.nextIds(100);
    expect(ids.metrics()).toEqual({
      issued: 100,
      refused: 0,
      driftMs: 0,
      reserve: 9900,
      losses: 0,
    });
    world.store.scope().clear();
    await world.until(ids.nextIdsAsync(20_000));
    expect(ids.metrics().losses).toBe(1);
  });
});
