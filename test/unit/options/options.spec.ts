import { describe, expect, it } from '@jest/globals';
import { createGenerator, defineLayout, SnowflakeConfigError } from 'nestjs-snowflake-id/core';
import { clockedGenerator } from '../../support/clocked-generator.js';

const counter = defineLayout({ fields: [{ name: 'sequence', bits: 52 }] });

describe('options', () => {
  it.each<[unknown, number]>([
    [0, 0],
    ['10', 10],
    ['010', 10],
    [' "10"\r\n', 10],
    [1023, 1023],
    [{ datacenter: 1, worker: '7' }, 39],
    ['datacenter=1, Worker = 7,', 39],
  ])('read the node %p as %d', async (node, expected) => {
    const { ids } = await clockedGenerator({ node });
    expect(ids.layout.decode(ids.nextId()).node).toBe(expected);
  });

  it('take a preset in any letter case, from another epoch', async () => {
    const { ids } = await clockedGenerator({ layout: ' SonyflakeV2 ', epoch: '2025-06-01' });
    expect(ids.layout).toMatchObject({ name: 'sonyflakeV2', epoch: Date.UTC(2025, 5) });
  });

  it.each<[object, RegExp]>([
    [{ node: 1024 }, /^node is 1024, but layout "twitter" has nodes 0 to 1023\.$/],
    [{ node: -1 }, /nodes 0 to 1023/],
    [{ node: 1.5 }, /nodes 0 to 1023/],
    [{ node: NaN }, /node is NaN/],
    [{ node: '0x10' }, /whole number/],
    [{ node: 'pod-3' }, /whole number/],
    [{ node: true }, /whole number/],
    [{ node: Promise.resolve(1) }, /whole number/],
    [{ node: undefined }, /No node is set.*SNOWFLAKE_STORE_URL.*address of your database/],
    [{ node: '' }, /No node is set/],
    [{ node: null }, /No node is set/],
    [{ node: { datacenter: 1 } }, /node lacks worker/],
    [{ node: { datacenter: 1, worker: '' } }, /node names worker, but gives it no value/],
    [{ node: { datacenter: 32, worker: 0 } }, /sets datacenter to 32.*0 to 31/],
    [{ node: { datacentre: 1, worker: 0 } }, /"datacentre".*datacenter, worker/],
    [{ node: 'worker=1,worker=2' }, /sets worker twice/],
    [{ nodeId: 1 }, /Unknown option "nodeId"/],
    [{ layout: 'twiter' }, /"twiter".*twitter, discord/],
    [{ layout: 'constructor' }, /not a layout/],
    [{ layout: { fields: [] } }, /defineLayout/],
    [{ epoch: '2027-01-01' }, /in the future/],
    [{ epoch: 1288834974 }, /in seconds/],
    [{ maxDriftMs: -1 }, /maxDriftMs is -1/],
    [{ borrowMs: 5 }, /borrowMs needs a store/],
    [{ spreadSequence: true, layout: 'sonyflake' }, /lowest field/],
    [{ spreadSequence: 'false' }, /true or false/],
    [{ store: { query() {} } }, /not a NodeStore.*postgresStore\(pool\)/],
    [{ clock: 5 }, /clock is 5, but must be a function/],
    [{ clock: () => new Date() }, /must return Unix ms/],
    [{ lease: { ttl: 5 } }, /Unknown lease option "ttl"/],
    [{ lease: { startTimeoutMs: -1 } }, /lease.startTimeoutMs is -1/],
    [{ layout: counter, node: 0 }, /needs a store/],
  ])('refuse %p', async (options, message) => {
    const error = await clockedGenerator(options).catch((error) => error);
    expect(error).toBeInstanceOf(SnowflakeConfigError);
    expect(error).toMatchObject({
      code: 'SNOWFLAKE_CONFIG',
      message: expect.stringMatching(message),
    });
  });

  it('are all listed in one error', async () => {
    await expect(
      createGenerator({ node: 5000, epoch: '2026-02-30', colour: 'red', maxDriftMs: 'x' } as never),
    ).rejects.toThrow(/^4 problems[^]*colour[^]*2026-02-30[^]*5000[^]*maxDriftMs/);
  });

  it('warn that lease settings do nothing without a store', async () => {
    const { events } = await clockedGenerator({ lease: { namespace: 'orders' } });
    expect(events).toMatchObject([{ type: 'config-warning', level: 'warn' }]);
  });
});
