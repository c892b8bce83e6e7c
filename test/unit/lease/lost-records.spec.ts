import { beforeEach, describe, expect, it } from '@jest/globals';
import { LeaseError } from 'nestjs-snowflake-id/core';
import { healthy, readOnly } from '../../support/virtual-store.js';
import { START, World } from '../../support/virtual-world.js';

const RENEWAL_MS = 10_010;
const LOST_AND_FENCED = ['lease-acquired', 'lease-lost', 'store-fenced', 'lease-acquired'];
const BAD_RECORDS = [
  ['v1 12x 0f host:1', 'is damaged'],
  ['v1 9007199254740993 0f host:1', 'is damaged'],
  ['v1 007 0f host:1', 'is damaged'],
  ['', 'is damaged'],
  ['v2 what a later release writes', 'is in a newer format'],
];
let world: World;

beforeEach(() => {
  world = new World();
});

describe('a record that changes under its holder', () => {
  it('to another holder’s is reported, and a leased generator moves to a free node', async () => {
    const process = await world.start();
    const { node } = process.ids.status();
    const theirs = `v1 ${START + 999_000} 0f other:1`;
    world.store.scope().set(String(node), theirs);
    await world.run(RENEWAL_MS);
    const moved = process.ids.status().node;
    expect(moved).not.toBe(node);
    expect(process.events.slice(1)).toMatchObject([
      { type: 'lease-lost', node, message: expect.stringContaining('another generator') },
      { type: 'store-fenced' },
      { type: 'lease-acquired', node: moved },
    ]);
    expect(world.store.scope().get(String(node))).toBe(theirs);
  });

  it.each([
    ['vanished', () => undefined],
    ['fallen', (holder: string) => `v1 ${START + 30_000} ${holder}`],
    ['fallen', () => `v1 ${START - 1} 0f from-a-backup:1`],
  ])('is reported as %s, and the same node is reserved again', async (loss, replacement) => {
    const process = await world.start();
    const { node } = process.ids.status();
    const last = process.ids.nextBigInt();
    const text = replacement(world.store.record(node).holder);
    if (text) world.store.scope().set(String(node), text);
    else world.store.scope().clear();
    await world.run(RENEWAL_MS);
    expect(process.eventTypes).toEqual(LOST_AND_FENCED);
    expect(process.events[1].message).toContain(`${loss}, so the store has lost writes`);
    expect(world.store.record(node).ceiling).toBeGreaterThan(START + 69_000);
    expect(process.ids.nextBigInt()).toBeGreaterThan(last);
  });

  it.each([
    ['history 0', 'If that was a failover, IDs stay unique'],
    [undefined, 'lost writes. IDs may have repeated'],
  ])('is called safe only if a failover would be noticed (%s)', async (history, verdict) => {
    world.store.history = history;
    const process = await world.start();
    world.store.scope().clear();
    await world.run(RENEWAL_MS);
    expect(process.events[1].message).toContain(verdict);
  });

  it('has its layout pinned again if the store was wiped', async () => {
    await world.start();
    world.store.scopes.clear();
    await world.run(RENEWAL_MS);
    await expect(world.start({ epoch: '2020-01-01' })).rejects.toThrow('has the epoch 2020');
  });

  it('is not claimed again if the wiped store has since pinned another layout', async () => {
    const process = await world.start({ node: 1 });
    world.store.scopes.clear();
    await world.start({ epoch: '2020-01-01', node: 2 });
    await world.run(10 * RENEWAL_MS);
    expect(process.ids.status().lease!.state).toBe('lost');
    expect(process.eventTypes).toEqual(['lease-acquired', 'lease-lost', 'store-fenced']);
    expect(world.store.record(1)).toBeUndefined();
  });

  it('is reported once by a store that can be read but not written', async () => {
    const process = await world.start();
    world.store.scope().clear();
    process.network = readOnly;
    await world.run(20 * RENEWAL_MS);
    process.network = healthy;
    await world.run(RENEWAL_MS);
    expect(process.eventTypes.slice(1)).toEqual([
      'lease-lost',
      'store-unreachable',
      'store-fenced',
      'lease-acquired',
    ]);
  });
});

describe.each(BAD_RECORDS)('the unreadable record %j', (text, verdict) => {
  it.each([
    ['nodes:0:default', '7'],
    ['pins:default', 'constants'],
    ['pins:default', 'version:0'],
    ['pins:default', 'fence:0'],
  ])('stops start-up in %s at %s, and is left as it is', async (scope, key) => {
    world.store.scope(scope).set(key, text);
    const start = world.start({ lease: { range: [7, 7] } });
    await expect(start).rejects.toThrow(LeaseError);
    await expect(start).rejects.toThrow(`record "${key}" in scope "${scope}" ${verdict}`);
    expect(world.store.scope(scope).get(key)).toBe(text);
  });

  it.each([
    [{ node: 7 }, 'lost'],
    [{}, 'held'],
  ])('is never overwritten by a running generator with %j', async (options, state) => {
    const process = await world.start(options);
    const key = String(process.ids.status().node);
    world.store.scope().set(key, text);
    await world.run(10 * RENEWAL_MS);
    expect(process.ids.status()).toMatchObject({ canIssue: true, lease: { state } });
    await process.close();
    expect(process.events[1].message).toContain('damaged or in a newer format');
    expect(world.store.scope().get(key)).toBe(text);
  });
});
