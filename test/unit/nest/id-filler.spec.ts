import { setImmediate } from 'node:timers/promises';
import { afterEach, describe, expect, it, jest } from '@jest/globals';
import { Logger } from '@nestjs/common';
import { createGenerator, GeneratorClosedError, SnowflakeService } from 'nestjs-snowflake-id';
import { createTestSnowflakeService, ManualClock } from 'nestjs-snowflake-id/testing';
import { IdFiller, type IdSlot } from '../../../lib/nest/new-ids/id-filler.js';
import { IdIssuer } from '../../../lib/nest/new-ids/id-issuer.js';
import { isAscending, tinyLayout } from '../../support/clocked-generator.js';

function slot(generator?: string, id?: string | bigint): IdSlot {
  return { label: 'Order.id', generator, as: 'string', get: () => id, set: (next) => (id = next) };
}
const idsIn = (slots: IdSlot[]) => slots.map((each) => each.get() as string);

/** A service whose clock is a little behind, so that a call has to wait until `catchUp`. */
function behind() {
  const clock = new ManualClock();
  const service = createTestSnowflakeService({ clock, maxDriftMs: 0 });
  service.nextId();
  clock.advance(-5);
  return { service, catchUp: () => clock.advance(5) };
}

Logger.overrideLogger(false);
afterEach(() => void jest.useRealTimers().restoreAllMocks());

describe('IdFiller', () => {
  it('fills the empty slots from a bare generator', async () => {
    const generator = await createGenerator({ node: 1 });
    const slots = [slot(), slot(undefined, '7'), slot()];
    await new IdFiller(() => generator).fill(slots);
    const [first, kept, last] = idsIn(slots);
    expect([isAscending([first, last]), kept]).toEqual([true, '7']);
    await generator.close();
  });

  it('has one timer for all the rows that wait, and fills them in order', async () => {
    jest.useFakeTimers();
    const { service, catchUp } = behind();
    const filler = new IdFiller(() => service);
    const slots = Array.from({ length: 500 }, () => slot());
    const filling = slots.map(async (each, i) => {
      // A later row must not overtake those that wait.
      if (i === 250) catchUp();
      await filler.fill([each]);
    });
    await Promise.resolve();
    jest.runAllTicks();
    expect(jest.getTimerCount()).toBe(1);
    await Promise.all(filling);
    expect([isAscending(idsIn(slots)), jest.getTimerCount()]).toEqual([true, 0]);
  });

  it('keeps an ID that is set during the wait', async () => {
    const { service, catchUp } = behind();
    const row = slot();
    const filling = new IdFiller(() => service).fill([row]);
    row.set('7');
    catchUp();
    await filling;
    expect(row.get()).toBe('7');
  });

  it('lets the event loop turn while rows wait for their ticks', async () => {
    const generator = await createGenerator({ layout: tinyLayout(20), node: 1 });
    const filler = new IdFiller(() => generator);
    const slots = Array.from({ length: 50 }, () => slot());
    const filling = Promise.all(slots.map(async (each) => filler.fill([each])));
    await setImmediate();
    expect(idsIn(slots)).toContain(undefined);
    await filling;
    expect(isAscending(idsIn(slots))).toBe(true);
    await generator.close();
  });

  it('gives every waiting row a 503 after 2 s without an ID, and serves later rows', async () => {
    jest.useFakeTimers();
    const { service, catchUp } = behind();
    const filler = new IdFiller(() => service);
    const statuses: unknown[] = [];
    for (let i = 0; i < 3; i++) filler.fill([slot()])!.catch(({ status }) => statuses.push(status));
    await jest.advanceTimersByTimeAsync(1999);
    expect(statuses).toEqual([]);
    await jest.advanceTimersByTimeAsync(1);
    expect(statuses).toEqual([503, 503, 503]);
    const row = slot();
    const filling = filler.fill([row]);
    await jest.advanceTimersByTimeAsync(100);
    catchUp();
    await jest.advanceTimersByTimeAsync(100);
    jest.useRealTimers();
    await filling;
    expect(row.get()).toMatch(/^\d{19}$/);
  });

  it('fills nothing, and rejects with a 503, if one generator refuses', async () => {
    const [open, closed] = [createTestSnowflakeService(), createTestSnowflakeService()];
    await closed.close();
    const slots = [slot(), slot('events')];
    const filler = new IdFiller((name) => (name === 'events' ? closed : open));
    await expect(filler.fill(slots)).rejects.toMatchObject({
      status: 503,
      cause: expect.any(GeneratorClosedError),
    });
    expect(idsIn(slots)).toEqual([undefined, undefined]);
  });
});

describe('IdFiller, for a single ID', () => {
  /** A filler that has met its generator. */
  async function fillerOf(generator) {
    const filler = new IdFiller(() => generator);
    await filler.fill([slot()]);
    return filler;
  }

  it('needs no promise, and gives and counts the IDs that nextIdAsync would', async () => {
    const [fast, plain] = [createTestSnowflakeService(), createTestSnowflakeService()];
    const filler = await fillerOf(fast);
    const slots = Array.from({ length: 5 }, () => slot());
    for (const each of slots) expect(filler.fill([each])).toBeUndefined();
    expect(idsIn(slots)).toEqual((await plain.nextIdsAsync(6)).slice(1));
    expect(fast.metrics()).toEqual(plain.metrics());
  });

  it('rejects with a 503, and counts one refusal, if no ID can be issued', async () => {
    const service = createTestSnowflakeService();
    const filler = await fillerOf(service);
    await service.close();
    await expect(filler.fill([slot()])).rejects.toMatchObject({ status: 503 });
    expect(service.metrics().refused).toBe(1);
  });

  it('does not overtake a call that waits', async () => {
    const clock = new ManualClock();
    const service = createTestSnowflakeService({ clock, maxDriftMs: 0 });
    const filler = await fillerOf(service);
    clock.advance(-5);
    const earlier = service.nextIdAsync();
    clock.advance(5);
    const row = slot();
    await filler.fill([row]);
    expect(isAscending([await earlier, ...idsIn([row])])).toBe(true);
  });

  it.each(['service', 'prototype', 'generator'])('obeys a stub on the %s', async (place) => {
    const generator =
      place === 'generator' ? await createGenerator({ node: 1 }) : createTestSnowflakeService();
    const filler = await fillerOf(generator);
    const owner = place === 'prototype' ? SnowflakeService.prototype : generator;
    jest.spyOn(owner, 'nextIdAsync').mockResolvedValue('42');
    const row = slot();
    await filler.fill([row]);
    expect(row.get()).toBe('42');
    await generator.close();
  });
});

describe('IdIssuer, when the next tick is more than 2 s away', () => {
  it.each([
    ['requests', 503],
    ['rows', 'IDs'],
  ] as const)('gives %s: %s', async (serves, outcome) => {
    const clock = new ManualClock();
    const layout = tinyLayout(60_000, 30);
    // Generators of one layout and node share a sequence, so each case has its own epoch.
    const starting = createGenerator({
      layout,
      node: 1,
      clock: clock.now,
      epoch: clock.now() - (serves === 'rows' ? 120_000 : 60_000),
    });
    clock.advance(60_000);
    const generator = await starting;
    jest.useFakeTimers();
    const issuer = new IdIssuer(generator, 'default');
    const take = () =>
      serves === 'rows' ? issuer.forRows('test', 1) : issuer.forRequest('test', 'string');
    const result = Promise.all(Array.from({ length: 5 }, async () => take())).then(
      () => 'IDs',
      (error) => error.status,
    );
    await jest.advanceTimersByTimeAsync(4000);
    clock.advance(60_000);
    expect(await result).toBe(outcome);
    await generator.close();
  });
});
