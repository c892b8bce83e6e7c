import { createHash } from 'node:crypto';
import { describe, expect, it } from '@jest/globals';
import {
  createBackfill,
  defineLayout,
  GeneratorClosedError,
  SnowflakeConfigError,
} from 'nestjs-snowflake-id/core';
import { clockedGenerator, isAscending, START } from '../../support/clocked-generator.js';
import { World } from '../../support/virtual-world.js';
import { layout } from '../../support/shards/layout.js';

const [timestamp, worker, sequence, shard] = layout.fields;
const define = (...fields) => defineLayout({ epoch: layout.epoch, fields });

describe('a per-ID field', () => {
  it('is no part of the node, and survives a new epoch', () => {
    const moved = layout.withEpoch('2020-01-01');
    const id = moved.compose({ timestamp: START, node: 63, fields: { shard: 255 } });
    expect([moved.maxNodes, moved.fields[3]]).toEqual([
      64,
      { name: 'shard', bits: 8, perId: true },
    ]);
    expect(moved.decode(id)).toMatchObject({ node: 63, fields: { worker: 63, shard: 255 } });
  });

  it.each([
    [[timestamp, shard, sequence], '"shard" must come after "sequence"'],
    [[timestamp, { ...sequence, perId: true }], '"sequence" cannot be per ID'],
    [[timestamp, sequence, { ...shard, value: 1 }], '"shard" cannot be per ID, as it has a value'],
    [[timestamp, sequence, { ...shard, perId: 'yes' }], 'perId of "shard" is "yes"'],
  ])('is refused in %j', (fields, message) => {
    expect(() => define(...fields)).toThrow(message);
  });

  it.each([
    [undefined, 'shard in fields is undefined'],
    [{ shard: 256 }, 'shard in fields is 256, but must be a whole number from 0 to 255.'],
    [5, 'fields takes { shard }, not 5.'],
  ])('is not composed from %j', (fields, message) => {
    expect(() => layout.compose({ timestamp: START, fields } as never)).toThrow(message);
  });

  it('is pinned with a question mark, and cannot pass for a node field', async () => {
    const world = new World();
    await world.start({ layout });
    const text = 'timestamp:41=,worker:6=,sequence:8=,shard:8=?';
    const digest = createHash('sha256').update(text).digest('hex').slice(0, 32);
    expect(world.store.scope('pins:default').get('version:0')).toBe(
      `v1 ${layout.epoch} 1 ${digest}`,
    );
    const asNode = define(timestamp, worker, sequence, { ...shard, perId: false });
    await expect(world.start({ layout: asNode })).rejects.toThrow('whose fields differ');
  });
});

describe('with()', () => {
  it('shares one sequence and one count between all values', async () => {
    const { ids } = await clockedGenerator({ layout });
    const issued = [255, 0, 255].map((value) => ids.with({ shard: value }).nextId());
    expect(issued.map((id) => layout.decode(id))).toMatchObject([
      { node: 1, sequence: 0, fields: { shard: 255 } },
      { node: 1, sequence: 1, fields: { shard: 0 } },
      { node: 1, sequence: 2, fields: { shard: 255 } },
    ]);
    expect(ids.metrics().issued).toBe(3);
  });

  it('keeps the values that it was called with, and takes digits as a database gives them', async () => {
    const { ids } = await clockedGenerator({ layout });
    const values = { shard: '5' };
    const { nextId } = ids.with(values as never);
    values.shard = '6';
    expect(layout.decode(nextId()).fields.shard).toBe(5);
  });

  it('waits for the next tick, heeds a signal, and ends with its generator', async () => {
    const { ids, clock } = await clockedGenerator({ layout });
    const calls = ids.with({ shard: 9 });
    const waiting = calls.nextIdsAsync(300);
    clock.now++;
    const issued = await waiting;
    expect([isAscending(issued), layout.timestampOf(issued[299])]).toEqual([true, START + 1]);
    const signal = AbortSignal.abort(new Error('Enough'));
    await expect(calls.nextIdAsync({ signal })).rejects.toThrow('Enough');
    await expect(calls.nextIdsAsync(2, { signal })).rejects.toThrow('Enough');
    await ids.close();
    expect(calls.nextId).toThrow(GeneratorClosedError);
  });

  it('serves a layout without a timestamp', async () => {
    const counter = defineLayout({ fields: [worker, { name: 'sequence', bits: 40 }, shard] });
    const { ids } = await new World().start({ layout: counter, node: 0 });
    expect([ids.with({ shard: 7 }).nextId(), ids.with({ shard: 0 }).nextId()]).toEqual([
      '263',
      '512',
    ]);
  });

  it.each([
    [{ shard: 256 }, 'shard in with() is 256, but must be a whole number from 0 to 255.'],
    [{ shard: -1 }, 'shard in with() is -1'],
    [{ shard: null }, 'shard in with() is null'],
    [{ shard: '' }, 'shard in with() is ""'],
    [{}, 'shard in with() is undefined'],
    [{ shard: 1, worker: 1 }, 'Unknown per-ID field "worker". Use one of: shard.'],
    [5, 'with() takes { shard }, not 5.'],
  ])('refuses %j', async (values, message) => {
    const { ids } = await clockedGenerator({ layout });
    expect(() => ids.with(values as never)).toThrow(message);
    expect(() => createBackfill({ layout, node: 1 }).with(values as never)).toThrow(message);
  });

  it('refuses a layout whose shard is its node', async () => {
    const { ids } = await clockedGenerator({ layout: 'instagram' });
    expect(() => ids.with({ shard: 1 } as never)).toThrow('layout "instagram" has none');
  });

  it('is the only way to an ID, and the others use up nothing', async () => {
    const { ids } = await clockedGenerator({ layout });
    expect(ids.nextId).toThrow('needs its own { shard }. Call with({ shard }).nextId().');
    expect(ids.nextBigInt).toThrow(SnowflakeConfigError);
    expect(() => ids.nextIds(1)).toThrow(SnowflakeConfigError);
    await expect(ids.nextIdAsync()).rejects.toThrow(SnowflakeConfigError);
    await expect(ids.nextIdsAsync(1)).rejects.toThrow(SnowflakeConfigError);
    expect(() => createBackfill({ layout, node: 1 }).idAt(START)).toThrow('with({ shard }).idAt');
    expect(layout.decode(ids.with({ shard: 1 }).nextId()).sequence).toBe(0);
  });
});

it('accepts a layout with a per-ID field in the form that a copy of 0.3 gives it', async () => {
  const ours = defineLayout({
    epoch: '2024-01-01',
    fields: [
      { name: 'timestamp', bits: 41 },
      { name: 'node', bits: 4 },
      { name: 'sequence', bits: 12 },
      { name: 'shard', bits: 6, perId: true },
    ],
  });
  const key = Symbol.for('nestjs-snowflake-id.shape');
  const layout = Object.defineProperties(
    { ...ours },
    {
      [Symbol.for('nestjs-snowflake-id.per-id-shape')]: { value: ours[key] },
      [key]: {
        get() {
          throw new Error('This was meant to stop older copies.');
        },
      },
    },
  );
  const { ids } = await clockedGenerator({ layout });
  expect(ours.decode(ids.with({ shard: 7 }).nextId()).fields.shard).toBe(7);
});
