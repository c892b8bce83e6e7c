import { afterEach, describe, expect, it, jest } from '@jest/globals';
import { ClockRegressionError, layouts, SequenceExhaustedError } from 'nestjs-snowflake-id/core';
import {
  clockedGenerator,
  isAscending,
  START,
  tinyLayout,
} from '../../support/clocked-generator.js';
import { World } from '../../support/virtual-world.js';

const { decode } = layouts.twitter;
const typesOf = (events) => events.map(({ type }) => type);

afterEach(() => jest.useRealTimers());

describe('a clock that steps back', () => {
  it.each([1, 5000, 3 * 3_600_000])('by %d ms does not stop IDs from rising', async (stepMs) => {
    const { ids, clock, events } = await clockedGenerator();
    const made = ids.nextIds(3);
    clock.now -= stepMs;
    made.push(...ids.nextIds(10_000), ids.nextId(), await ids.nextIdAsync());
    expect(isAscending(made)).toBe(true);
    expect(decode(made[3])).toMatchObject({ timestamp: START, sequence: 3 });
    expect(events).toMatchObject([{ type: 'clock-regression', level: 'warn', stepMs }]);
    expect(ids.status()).toEqual({
      node: 1,
      canIssue: true,
      driftMs: stepMs + 2,
      reserve: null,
      clockBehindMs: stepMs,
      regressions: 1,
      lastRegression: { at: '2026-01-01T00:00:00.000Z', stepMs },
      lease: null,
      expiresAt: '2080-07-10T17:30:30.209Z',
    });
  });

  it('and flaps is counted each time, but reported once', async () => {
    const { ids, clock, events } = await clockedGenerator();
    const made = Array.from({ length: 2001 }, (_, i) => {
      clock.now += i % 2 ? -3 : 4;
      return ids.nextId();
    });
    expect(isAscending(made)).toBe(true);
    expect(ids.status()).toMatchObject({ regressions: 1000, clockBehindMs: 0 });
    expect(typesOf(events)).toEqual(['clock-regression']);
  });

  it('is reported again if a much larger step follows', async () => {
    const { ids, clock, events } = await clockedGenerator();
    for (const stepMs of [1, 1, 60_000]) {
      clock.now -= stepMs;
      ids.nextId();
    }
    expect(events.map(({ stepMs }) => stepMs)).toEqual([1, 60_000]);
  });

  it('is noticed by an idle generator, and so is its recovery', async () => {
    jest.useFakeTimers();
    const { ids, clock, events } = await clockedGenerator();
    clock.now -= 5000;
    jest.advanceTimersByTime(250);
    expect(typesOf(events)).toEqual(['clock-regression']);
    clock.now += 5000;
    jest.advanceTimersByTime(5000);
    expect(typesOf(events)).toEqual(['clock-regression', 'clock-recovered']);
    await ids.close();
    expect(jest.getTimerCount()).toBe(0);
  });

  it('may be logged by a listener that itself asks for an ID, and then throws', async () => {
    const warn = jest.spyOn(process, 'emitWarning').mockImplementation(() => {});
    const made = [];
    const onEvent = () => {
      made.push(ids.nextId());
      throw new Error('the log is full');
    };
    const { ids, clock } = await clockedGenerator({ onEvent });
    made.push(ids.nextId());
    clock.now -= 10;
    const batch = ids.nextIds(2);
    expect([...made, ...batch].map((id) => decode(id).sequence)).toEqual([0, 1, 2, 3]);
    expect(warn).toHaveBeenCalledWith('onEvent threw: the log is full', 'SnowflakeWarning');
    warn.mockRestore();
  });
});

describe('maxDriftMs', () => {
  it('refuses a sync call past it, and the retry repeats nothing', async () => {
    const { ids, clock } = await clockedGenerator({ maxDriftMs: 10 });
    const made = ids.nextIds(3);
    clock.now -= 10;
    made.push(ids.nextId());
    clock.now -= 1;
    expect(ids.nextId).toThrow(ClockRegressionError);
    expect(() => ids.nextIds(2)).toThrow(/11 ms behind the last ID, and maxDriftMs is 10/);
    expect(ids.status().canIssue).toBe(false);
    clock.now = START;
    made.push(ids.nextId());
    expect(made.map((id) => decode(id).sequence)).toEqual([0, 1, 2, 3, 4]);
  });

  it('makes an async call wait for the clock', async () => {
    const world = new World();
    const app = await world.start({ node: 1, store: undefined, maxDriftMs: 0 });
    const last = decode(app.ids.nextId()).timestamp;
    app.offsetMs -= 3_600_000;
    const pending = app.ids.nextIdAsync();
    expect(await Promise.race([pending, world.run(5000).then(() => 'waits')])).toBe('waits');
    app.offsetMs = 0;
    expect(decode(await world.until(pending)).timestamp).toBeGreaterThanOrEqual(last + 5000);
  });

  it('of 0 takes no tick that a frozen clock has not reached, and does not hang', async () => {
    const { ids } = await clockedGenerator({ layout: tinyLayout(), maxDriftMs: 0 });
    ids.nextIds(4);
    expect(ids.nextId).toThrow(SequenceExhaustedError);
  });
});

it('refuses a clock that stops returning numbers, and goes on once it does again', async () => {
  const { ids, clock } = await clockedGenerator();
  const first = ids.nextId();
  clock.now = NaN;
  expect(ids.nextId).toThrow(/clock\(\) returned NaN/);
  clock.now = START;
  expect(BigInt(ids.nextId())).toBe(BigInt(first) + 1n);
});
