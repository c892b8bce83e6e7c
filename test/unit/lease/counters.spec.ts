import { beforeEach, describe, expect, it } from '@jest/globals';
import {
  defineLayout,
  GeneratorClosedError,
  LayoutExpiredError,
  LeaseError,
  SequenceExhaustedError,
} from 'nestjs-snowflake-id/core';
import { AT_ONCE } from '../../../lib/generator/generator.js';
import { hanging, healthy, isNodeWrite, refusing } from '../../support/virtual-store.js';
import { World } from '../../support/virtual-world.js';

const plain = (bits = 53) => ({ layout: defineLayout({ fields: [{ name: 'sequence', bits }] }) });
const range = (first: number, count: number) =>
  Array.from({ length: count }, (_, i) => String(first + i));
let world: World;

beforeEach(() => {
  world = new World();
});

describe('a layout without a timestamp', () => {
  it('gives the classic odd and even servers, and node 0 by default', async () => {
    const layout = defineLayout({
      fields: [
        { name: 'sequence', bits: 52 },
        { name: 'server', bits: 1 },
      ],
    });
    expect((await world.start({ layout })).ids.nextIds(3)).toEqual(['2', '4', '6']);
    expect((await world.start({ layout, node: 1 })).ids.nextIds(3)).toEqual(['3', '5', '7']);
  });

  it('leaves no gap while one generator runs, whatever the kind of call', async () => {
    const { ids } = await world.start(plain());
    const issued: string[] = [];
    for (let i = 0; i < 10; i++) {
      issued.push(ids.nextId(), String(ids.nextBigInt()), ...ids.nextIds(998));
      issued.push(...(await world.until(ids.nextIdsAsync(12_000))));
      await world.run(5);
    }
    expect(issued.join()).toBe(range(1, 130_000).join());
  });

  it('skips the rest of a block after a crash or a close, and repeats nothing', async () => {
    const crashed = await world.start(plain());
    crashed.ids.nextIds(5);
    crashed.crash();
    const closed = await world.start(plain());
    expect(closed.ids.nextId()).toBe('10001');
    await closed.close();
    expect((await world.start(plain())).ids.nextId()).toBe('20001');
  });

  it('does not take one large batch as a reason to reserve millions', async () => {
    const { ids } = await world.start(plain());
    await world.run(60_000);
    await world.until(ids.nextIdsAsync(200_000));
    await world.run(60_000);
    expect(world.store.record(0).ceiling).toBe(210_000);
  });

  it('lets 200 generators that start together share a node, in a few calls each', async () => {
    const processes = Array.from({ length: 200 }, () => world.spawn());
    const all = await world.until(Promise.all(processes.map((process) => process.launch(plain()))));
    expect(new Set(all.map((ids) => ids.nextId())).size).toBe(200);
    expect(world.store.record(0).ceiling).toBe(200 * 10_000);
    expect(processes.flatMap(({ calls }) => calls.filter(isNodeWrite)).length).toBeLessThan(2000);
  });

  it('reserves about one block each renewal period, even at a high rate', async () => {
    const { ids, calls } = await world.start(plain());
    while (world.now < 60_000) {
      for (let i = 0; i < 2000; i++) ids.nextBigInt();
      await world.run(100);
    }
    expect(calls.filter(isNodeWrite).length).toBeLessThan(12);
  });

  it('calls the store from no sync call, and not at all while idle', async () => {
    const process = await world.start(plain());
    process.calls.length = 0;
    await world.run(600_000);
    process.ids.nextIds(10_000);
    expect(process.calls).toEqual([]);
    expect(process.keptAlive).toBe(false);
  });

  it('refuses a sync call for more than is reserved, and uses up nothing', async () => {
    const { ids } = await world.start(plain());
    expect(() => ids.nextIds(10_001)).toThrow(SequenceExhaustedError);
    expect(ids.nextId()).toBe('1');
  });

  it('issues every value, and then says that the layout has run out', async () => {
    const { ids } = await world.start(plain(8));
    const issued: string[] = [];
    while (issued.length < 255) issued.push(await world.until(ids.nextIdAsync()));
    expect(issued).toEqual(range(1, 255));
    expect(() => ids.nextId()).toThrow(LayoutExpiredError);
    await expect(ids.nextIdAsync()).rejects.toThrow(LayoutExpiredError);
    expect(ids.status().canIssue).toBe(false);
    await expect(world.start(plain(8))).rejects.toThrow(LayoutExpiredError);
  });

  it('counts exactly up to the largest safe integer', async () => {
    world.store.scope().set('0', `v1 ${Number.MAX_SAFE_INTEGER - 2} 0f earlier:1`);
    const { ids } = await world.start({ ...plain(), lease: { fence: 'off' } });
    expect(ids.nextIds(2)).toEqual(['9007199254740990', '9007199254740991']);
    expect(() => ids.nextId()).toThrow(LayoutExpiredError);
  });

  it('uses what is reserved in an outage, reports it once, and recovers', async () => {
    const process = await world.start(plain());
    const { ids } = process;
    process.network = refusing;
    ids.nextIds(6000);
    await world.run(60_000);
    expect(ids.nextIds(4000).at(-1)).toBe('10000');
    expect(() => ids.nextId()).toThrow(LeaseError);
    await expect(ids.nextIdAsync()).rejects.toThrow('connection refused');
    expect(ids.status()).toMatchObject({ canIssue: false, lease: { state: 'unreachable' } });

    process.network = healthy;
    await world.run(1100);
    expect(ids.nextId()).toBe('10001');
    expect(process.eventTypes).toEqual(['lease-acquired', 'store-unreachable', 'lease-recovered']);
  });

  it('keeps the process alive for a waiting call, until close() rejects it', async () => {
    const process = await world.start(plain());
    process.network = hanging;
    const waiting = process.ids.nextIdsAsync(20_000);
    expect(process.keptAlive).toBe(true);
    void process.ids.close();
    await expect(waiting).rejects.toThrow(GeneratorClosedError);
    expect(process.keptAlive).toBe(false);
  });

  it('goes on above its own last block if the store has lost writes, and says so, with the fence off', async () => {
    const process = await world.start({ ...plain(), lease: { fence: 'off' } });
    world.store.scope().clear();
    const issued = await world.until(process.ids.nextIdsAsync(10_005));
    issued.push(...process.ids.nextIds(process.ids.status().lease!.ceiling - 10_005));
    expect(issued.join()).toBe(range(1, issued.length).join());
    expect(() => process.ids.nextId()).toThrow(SequenceExhaustedError);
    expect(process.events[1].message).toContain('the store has lost writes');
  });

  it('never overwrites a damaged record', async () => {
    const process = await world.start(plain());
    world.store.scope().set('0', 'v1 many');
    await expect(world.until(process.ids.nextIdsAsync(20_000))).rejects.toThrow('is damaged');
    await expect(world.start(plain())).rejects.toThrow('is damaged');
    expect(process.eventTypes).toEqual(['lease-acquired', 'lease-lost']);
    expect(world.store.scope().get('0')).toBe('v1 many');
  });
});

it('a counter lets the process end while the store hangs, after a row has asked for an ID', async () => {
  const replica = await world.start(plain());
  replica.network = hanging;
  replica.ids.nextIds(replica.ids.metrics().reserve!);
  expect(replica.ids[AT_ONCE]()).toBeUndefined(); // as IdFiller.fill does, before nextIdAsync
  await expect(world.until(replica.ids.nextIdAsync())).rejects.toThrow('reserved IDs are left');
  await world.run(600_000);
  expect(replica.keptAlive).toBe(false);
});
