import { describe, expect, it } from '@jest/globals';
import {
  GeneratorClosedError,
  getSnowflakeToken,
  SnowflakeId,
  SnowflakeModule,
  SnowflakeService,
} from 'nestjs-snowflake-id';
import { isAscending, START } from '../../support/clocked-generator.js';
import { compile } from '../../support/nest-app.js';

async function services(options = {}) {
  const app = await compile({
    imports: [
      SnowflakeModule.forRoot({ node: 1, ...options }),
      SnowflakeModule.forRoot({ node: 2, name: 'events' }),
    ],
  });
  return [SnowflakeService, getSnowflakeToken('events')].map((token) => app.get(token));
}

describe('SnowflakeService', () => {
  it('issues ascending IDs by every call, past a full tick and steps back', async () => {
    let now = START;
    const [snowflake] = await services({ clock: () => now });
    const ids = [];
    for (const step of [0, -1, -5000, 5000, -10_800_000]) {
      now += step;
      ids.push(snowflake.nextId(), snowflake.nextBigInt(), ...snowflake.nextIds(4097));
      ids.push(await snowflake.nextIdAsync(), ...(await snowflake.nextIdsAsync(3)));
    }
    expect(ids).toHaveLength(5 * 4103);
    expect(isAscending(ids)).toBe(true);
    expect(snowflake.status()).toMatchObject({ regressions: 3, canIssue: true });
  });

  it('passes a signal on', async () => {
    const [snowflake] = await services();
    const signal = AbortSignal.abort('gone');
    await expect(snowflake.nextIdAsync({ signal })).rejects.toBe('gone');
    await expect(snowflake.nextIdsAsync(2, { signal })).rejects.toBe('gone');
  });

  it('reads IDs by its own layout', async () => {
    const [snowflake] = await services({ layout: 'safe53' });
    const { id, timestamp } = snowflake.decode(snowflake.nextId());
    const { gte, lt } = snowflake.range(timestamp, timestamp + 1000);
    expect(isAscending([gte, id, lt])).toBe(true);
    expect([id, String(2n ** 53n)].map((value) => snowflake.isValid(value))).toEqual([true, false]);
  });
});

describe('assignIds', () => {
  class Base {
    @SnowflakeId() id: string;
  }

  class Order extends Base {
    @SnowflakeId({ generator: 'events', as: 'bigint' }) eventId: bigint;
  }

  it('fills inherited properties too, each from the generator that it names', async () => {
    for (const snowflake of await services()) {
      const order = snowflake.assignIds(new Order());
      expect(order).toEqual({ id: expect.any(String), eventId: expect.any(BigInt) });
      expect([order.id, order.eventId].map((id) => snowflake.decode(id).node)).toEqual([1, 2]);
      expect(Object.keys(snowflake.assignIds(new Base()))).toEqual(['id']);
    }
  });

  it("takes a subclass's mark in place of its parent's", async () => {
    class Event extends Base {
      @SnowflakeId({ generator: 'events' }) override id: string = undefined;
    }
    const [snowflake] = await services();
    const filled = snowflake.assignIds([new Event(), new Base()]);
    expect(filled.map(({ id }) => snowflake.decode(id).node)).toEqual([2, 1]);
  });

  it('keeps an ID that is set, even 0, and replaces null', async () => {
    const [snowflake] = await services();
    const order = snowflake.assignIds(Object.assign(new Order(), { id: null, eventId: 0n }));
    expect(order).toEqual({ id: expect.any(String), eventId: 0n });
  });

  it('fills an array in its order', async () => {
    const [snowflake] = await services();
    const orders = Array.from({ length: 10_000 }, () => new Order());
    expect(snowflake.assignIds(orders)).toBe(orders);
    expect(isAscending(orders.map(({ id }) => id))).toBe(true);
    expect(snowflake.assignIds([])).toEqual([]);
  });

  it('assigns nothing if one generator refuses', async () => {
    const [snowflake, events] = await services();
    await events.close();
    const order = new Order();
    expect(() => snowflake.assignIds(order)).toThrow(GeneratorClosedError);
    expect(order.id).toBeUndefined();
  });

  it('uses a named generator where there is no default one', async () => {
    const app = await compile({ imports: [SnowflakeModule.forRoot({ node: 2, name: 'events' })] });
    const events = app.get(getSnowflakeToken('events'));
    expect(events.decode(events.assignIds(new Base()).id).node).toBe(2);
  });

  class Audit {
    @SnowflakeId({ generator: 'audit' }) id: string;
  }

  it.each([
    [{ id: undefined }, 'A plain object has no decorators'],
    [[new Base(), null], 'was given null'],
    [new Map(), 'an instance of Map'],
    [new Audit(), 'Audit.id needs the generator "audit"'],
  ])('refuses what it cannot fill (%#)', async (target, message) => {
    const [snowflake] = await services();
    expect(() => snowflake.assignIds(target)).toThrow(message);
  });
});
