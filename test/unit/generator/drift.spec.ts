import { beforeEach, describe, expect, it } from '@jest/globals';
import { defineLayout } from 'nestjs-snowflake-id/core';
import { healthOf } from '../../../lib/generator/health.js';
import { healthy, refusing } from '../../support/virtual-store.js';
import { World } from '../../support/virtual-world.js';

let world: World;
beforeEach(() => void (world = new World()));

const reports = ({ events }) =>
  events.filter(({ type }) => type.startsWith('timestamps')).map(({ message }) => message);
const BEHIND = expect.stringMatching(/are \d+ s behind the clock/);
const AHEAD = expect.stringMatching(/are 90 s ahead of the clock.*leave its end open/);
const RECOVERED = expect.stringMatching(/follow the clock again/);
const driftOfNext = ({ ids, clock }) => ids.layout.decode(ids.nextId()).timestamp - clock();
const behindAFence = (options = {}) => world.start({ ...options, lease: { fence: 'strict' } });

describe('in an outage', () => {
  it.each([
    ['just before', 9900, 40_000],
    ['just after', 10_100, 49_800],
  ])('that starts %s a renewal, timestamps are true for 40 to 50 s', async (_, start, trueMs) => {
    const process = await world.start();
    await world.run(start);
    process.network = refusing;
    await world.run(trueMs);
    expect(driftOfNext(process)).toBe(0);
    await world.run(500);
    expect(driftOfNext(process)).toBeLessThan(0);
  });

  it.each([true, false])(
    'one event begins the drift and one ends it (busy: %s)',
    async (isBusy) => {
      const process = await world.start();
      process.network = refusing;
      const counts = [];
      for (let second = 1; second <= 70; second++) {
        await world.run(1000);
        if (isBusy) process.ids.nextIds(5000);
        counts.push(reports(process).length);
      }
      expect([counts[49], counts[52]]).toEqual([0, 1]);
      const { driftMs, reserve } = process.ids.metrics();
      expect(driftMs).toBeCloseTo(-20_000, -3);
      expect(healthOf(process.ids)).toMatchObject({
        state: 'degraded',
        message: expect.stringContaining('20 s behind the clock'),
        details: { driftMs, reserve, clockBehindMs: 0 },
      });

      process.network = healthy;
      await world.run(60_000);
      expect(reports(process)).toEqual([BEHIND, RECOVERED]);
      expect(healthOf(process.ids)).toMatchObject({ state: 'up', details: { driftMs: 0 } });
    },
  );

  it('maxDriftMs refuses IDs, so no timestamp is said to be off', async () => {
    const process = await world.start({ maxDriftMs: 500 });
    process.network = refusing;
    await world.run(70_000);
    expect(process.ids.nextId).toThrow('behind the clock, and maxDriftMs');
    expect([reports(process), healthOf(process.ids).state]).toEqual([[], 'down']);
  });
});

describe('behind a fence', () => {
  it('a new replica says at once that it is ahead, and says when the clock has caught up', async () => {
    const process = await behindAFence();
    expect(reports(process)).toEqual([AHEAD]);
    expect(process.ids.status().driftMs).toBe(driftOfNext(process));
    await world.run(60_000);
    expect(healthOf(process.ids).message).toContain('30 s ahead of the clock');
    expect(reports(process)).toEqual([AHEAD]);
    await world.run(31_000);
    expect([reports(process), driftOfNext(process)]).toEqual([[AHEAD, RECOVERED], 0]);
  });

  it('a replica that was behind says that it is now ahead', async () => {
    const process = await world.start();
    process.network = refusing;
    await world.run(75_000);
    world.store.wipe();
    process.network = healthy;
    await world.run(120_000);
    expect(reports(process)).toEqual([BEHIND, expect.stringContaining('ahead of'), RECOVERED]);
  });

  it('a call that maxDriftMs holds back names the fence, and not the throughput', async () => {
    const process = await world.start({ maxDriftMs: 5000, lease: { fence: 'on' } });
    world.store.wipe();
    await world.run(11_000);
    expect(process.ids.nextId).toThrow(
      /than maxDriftMs allows, as it does behind a fence.* in 8\d{4} ms/,
    );
    expect(reports(process)).toEqual([]);
  });

  it('a listener may take an ID', async () => {
    const taken = [];
    const onEvent = ({ type }) => type === 'timestamps-off' && taken.push(process.ids.nextId());
    const process = await world.start({ onEvent });
    world.store.wipe();
    await world.run(10_200);
    taken.push(process.ids.nextId());
    expect(taken.map((id) => BigInt(id) - BigInt(taken[0]))).toEqual([0n, 1n]);
  });
});

describe('a process that wakes up', () => {
  it('says so if it issues an old timestamp before it has renewed', async () => {
    const process = await world.start();
    process.pause(600_000);
    expect(driftOfNext(process)).toBeLessThan(-500_000);
    await world.run(602_000);
    expect(reports(process)).toEqual([BEHIND, RECOVERED]);
  });

  it('says nothing if it renews first', async () => {
    const process = await world.start();
    process.pause(600_000);
    await world.run(602_000);
    expect([driftOfNext(process), reports(process)]).toEqual([0, []]);
  });
});

describe('timestamps are not off', () => {
  const slow = (tickMs) =>
    defineLayout({
      epoch: '2024-01-01',
      tickMs,
      fields: [
        { name: 'timestamp', bits: 36 },
        { name: 'node', bits: 10 },
        { name: 'sequence', bits: 2 },
      ],
    });

  it('by a lead that borrowMs allows', async () => {
    const process = await world.start({ layout: slow(10), borrowMs: 5000 });
    process.ids.nextIds(1900);
    process.ids.nextId();
    expect(process.ids.status().driftMs).toBeGreaterThan(4000);
    expect([reports(process), healthOf(process.ids).state]).toEqual([[], 'up']);
  });

  it('within a long tick', async () => {
    const process = await world.start({ layout: slow(5000) });
    await world.run(4000);
    process.ids.nextId();
    expect([reports(process), healthOf(process.ids).state]).toEqual([[], 'up']);
  });

  it('in a second warning, when the clock has stepped back', async () => {
    const process = await world.start();
    process.ids.nextId();
    process.offsetMs -= 5000;
    process.ids.nextId();
    await world.run(10_000);
    expect(process.eventTypes).toContain('clock-regression');
    expect(reports(process)).toEqual([]);
  });
});
