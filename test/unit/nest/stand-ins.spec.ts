// What an application's own tests put in the place of SnowflakeService.
import { afterEach, describe, expect, it, jest } from '@jest/globals';
import { Controller, Get } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import {
  layouts,
  LeaseError,
  SequenceExhaustedError,
  SnowflakeId,
  SnowflakeModule,
  SnowflakeService,
} from 'nestjs-snowflake-id';
import { SnowflakeTypeOrmModule } from 'nestjs-snowflake-id/typeorm';
import { DataSource } from 'typeorm';
import { compile, serve, switchableStore } from '../../support/nest-app.js';
import { database, orderWith, SQLJS } from '../integrations/typeorm/app.js';

afterEach(() => void jest.restoreAllMocks());

const layout = layouts.twitter;
const throwing = (error: Error) => (): never => {
  throw error;
};
const notImplemented = throwing(new Error('Not implemented'));

function counting() {
  let last = 41;
  return async () => String(++last);
}

/** Every method is there, as an automatic mock has them, and only those in `given` work. */
function withOthers(other: () => unknown, given: object) {
  const methods = ['nextId', 'nextBigInt', 'nextIds', 'nextIdAsync', 'nextIdsAsync', 'status'];
  return { ...Object.fromEntries(methods.map((name) => [name, other])), ...given };
}

describe('TypeORM', () => {
  async function start(standIn?: object) {
    const builder = Test.createTestingModule({
      imports: [
        database(SQLJS, [orderWith({ type: 'varchar' })]),
        SnowflakeModule.forRoot({ node: 1 }),
        SnowflakeTypeOrmModule.register(),
      ],
    });
    if (standIn) builder.overrideProvider(SnowflakeService).useValue(standIn);
    const app = await (await compile(builder)).init();
    const save = (count: number) =>
      app.get(DataSource).manager.save(
        'Order',
        Array.from({ length: count }, () => ({})),
      );
    return { app, save };
  }

  it.each([
    ['a layout and nextIdAsync', (nextIdAsync) => ({ layout, nextIdAsync })],
    [
      'other methods that do nothing',
      (nextIdAsync) => withOthers(() => {}, { layout, nextIdAsync }),
    ],
    [
      'other methods that throw',
      (nextIdAsync) => withOthers(notImplemented, { layout, nextIdAsync }),
    ],
  ])('takes its keys, in order, from a stand-in with %s', async (_, standIn) => {
    const { save } = await start(standIn(counting()));
    expect(await save(3)).toEqual([{ id: '42' }, { id: '43' }, { id: '44' }]);
    expect(await save(1)).toEqual([{ id: '45' }]);
  });

  it.each([
    ['the service', (service) => service],
    ['its class', () => SnowflakeService.prototype],
  ])('takes its keys from a spy on nextIdAsync of %s, until it is restored', async (_, owner) => {
    const { app, save } = await start();
    await save(1);
    const spy = jest.spyOn(owner(app.get(SnowflakeService)), 'nextIdAsync');
    spy.mockImplementation(counting());
    expect(await save(2)).toEqual([{ id: '42' }, { id: '43' }]);
    spy.mockRestore();
    expect(await save(1)).toEqual([{ id: expect.stringMatching(/^\d{19}$/) }]);
  });

  it("turns a stand-in's refusal into a 503", async () => {
    const cause = new LeaseError('The store is down.');
    const { save } = await start({ layout, nextIdAsync: () => Promise.reject(cause) });
    await expect(save(2)).rejects.toMatchObject({ status: 503, cause });
  });
});

describe('@SnowflakeId() on a parameter', () => {
  @Controller()
  class OrdersController {
    @Get('string')
    text(@SnowflakeId() id: string) {
      return id;
    }

    @Get('bigint')
    big(@SnowflakeId({ as: 'bigint' }) id: bigint) {
      return String(id);
    }
  }

  const application = (options) =>
    Test.createTestingModule({
      imports: [SnowflakeModule.forRoot(options)],
      controllers: [OrdersController],
    });
  const leased = () => ({ canIssue: true, clockBehindMs: 0, lease: { state: 'held' } });
  const nextId = () => '42';
  const usedUp = throwing(new SequenceExhaustedError('The tick is used up.'));

  it.each([
    ['only nextId', 'string', { nextId }],
    ['only nextBigInt', 'bigint', { nextBigInt: () => 42n }],
    ['nextId, and the status of a leased node', 'string', { nextId, status: leased }],
    ['other methods that do nothing', 'string', withOthers(() => {}, { nextId })],
    ['other methods that throw', 'string', withOthers(notImplemented, { nextId })],
    [
      'a used-up tick, and nextIdAsync',
      'string',
      { nextId: usedUp, nextIdAsync: counting(), status: leased },
    ],
  ])('takes its ID from a stand-in with %s', async (_, path, standIn) => {
    const builder = application({ node: 1 }).overrideProvider(SnowflakeService).useValue(standIn);
    await (await serve(builder)).http.get(`/${path}`).expect(200, '42');
  });

  it('takes its ID from a proxy that answers every property with a function', async () => {
    const standIn = new Proxy(
      { nextId, then: undefined },
      { get: (given, key) => (key in given ? given[key] : () => {}) },
    );
    const builder = application({ node: 1 }).overrideProvider(SnowflakeService).useValue(standIn);
    await (await serve(builder)).http.get('/string').expect(200, '42');
  });

  it('takes every ID from a stub on nextId, also while the lease needs renewing', async () => {
    const files = switchableStore();
    let frozenMs = 0;
    const clock = () => Date.now() + frozenMs;
    const read = async (...args) => ({ ...(await files.read(...args)), now: clock() });
    const { app, http } = await serve(application({ store: { ...files, read }, clock }));
    jest.spyOn(app.get(SnowflakeService), 'nextId').mockReturnValue('42');
    for (frozenMs of [0, 0, 3_600_000]) {
      await Promise.all([1, 2, 3].map(() => http.get('/string').expect(200, '42')));
    }
  });

  it('takes its IDs from spies on nextId and nextIdAsync of a leased service', async () => {
    const { app, http } = await serve(application({ store: switchableStore() }));
    jest.spyOn(app.get(SnowflakeService), 'nextId').mockReturnValue('42');
    jest.spyOn(app.get(SnowflakeService), 'nextIdAsync').mockResolvedValue('42');
    await http.get('/string').expect(200, '42');
    await http.get('/string').expect(200, '42');
  });
});
