import { describe, expect, it } from '@jest/globals';
import { layouts } from 'nestjs-snowflake-id/core';
import { optionsFromSettings } from '../../../lib/options/settings.js';
import { clockedGenerator } from '../../support/clocked-generator.js';

const optionsFrom = (settings) =>
  optionsFromSettings((name) => ({ name, value: settings[name.replace('SNOWFLAKE_', '')] }));
const start = async (settings, more = {}) =>
  (await clockedGenerator({ node: undefined, ...optionsFrom(settings), ...more })).ids;

describe('settings', () => {
  it('are left out when empty', () => {
    expect(
      Object.keys(
        optionsFrom({ NODE: '', LAYOUT: ' ', EPOCH: '""', LEASE_MS: '\r', MAX_DRIFT_MS: '' }),
      ),
    ).toEqual([]);
  });

  it('are read as people type them', () => {
    const typed = {
      LAYOUT: '"Twitter"\r',
      NODE: " '10' ",
      NAMESPACE: 'orders \r',
      LEASE_MS: '30000\r',
      MAX_DRIFT_MS: '0',
    };
    expect(optionsFrom(typed)).toMatchObject({
      layout: layouts.twitter,
      node: 10,
      lease: { namespace: 'orders', durationMs: 30_000 },
      maxDriftMs: 0,
    });
  });

  it('spell out a layout', async () => {
    const LAYOUT = 'Timestamp:31, sequence:12, machine:10, version:3=1';
    const ids = await start({ LAYOUT, EPOCH: '2025-01-01', TICK_MS: 1000, NODE: 'machine=9' });
    expect(ids.layout.decode(ids.nextId())).toMatchObject({
      date: new Date('2026-01-01'),
      fields: { machine: 9, version: 1 },
    });
  });

  it('give a preset another tick and epoch', async () => {
    const ids = await start({ TICK_MS: '10', EPOCH: '1735689600000', NODE: '1' });
    expect(ids.layout).toMatchObject({ name: 'twitter', tickMs: 10, epoch: 1735689600000 });
  });

  it('leave a node to be held against a layout that is added in code', async () => {
    expect((await start({ NODE: '5000' }, { layout: 'sonyflake' })).status().node).toBe(5000);
    await expect(start({ NODE: '1' }, { node: 5000 })).rejects.toThrow(/^node is 5000/);
  });

  it.each<[object, RegExp]>([
    [{ NODE: '1024' }, /^SNOWFLAKE_NODE is 1024, but layout "twitter" has nodes 0 to 1023\.$/],
    [{ NODE: '1', EPOCH: '2999-01-01' }, /^SNOWFLAKE_EPOCH is 2999.*future/],
    [{ NODE: '1', LEASE_MS: '60s' }, /^SNOWFLAKE_LEASE_MS is "60s"/],
    [{ NODE: '1', LAYOUT: 'twiter' }, /^SNOWFLAKE_LAYOUT is "twiter"/],
    [{ NODE: '1', LAYOUT: 'timestamp:41,sequence' }, /^SNOWFLAKE_LAYOUT has "sequence".*name:bits/],
    [
      { NODE: '0', LAYOUT: 'timestamp:41,sequence:12' },
      /^SNOWFLAKE_LAYOUT .* needs SNOWFLAKE_EPOCH/,
    ],
    [
      { NODE: '0', LAYOUT: 'timestamp:41,rack:2', EPOCH: '2025-01-01' },
      /^SNOWFLAKE_LAYOUT: .*"sequence"/,
    ],
    [{ NODE: '5000', LAYOUT: 'sonyflak' }, /^SNOWFLAKE_LAYOUT is "sonyflak"[^\n]*$/],
    [
      { NODE: '1024', EPOCH: '1700000000', LEASE_MS: 'x' },
      /^3 problems[^]*_EPOCH[^]*_LEASE_MS[^]*_NODE/,
    ],
    [{ NODE: 'pod-3', LAYOUT: 'twiter' }, /^2 problems[^]*_LAYOUT[^]*_NODE/],
  ])('are named in the error for %j', async (settings, message) => {
    await expect(start(settings)).rejects.toThrow(message);
  });
});
