import { hostname } from 'node:os';
import { describe, expect, it } from '@jest/globals';
import { defineLayout, layouts } from 'nestjs-snowflake-id/core';
import { World } from '../../support/virtual-world.js';

// Stores outlive releases, and old and new releases share one in a rolling deploy. If a test here
// fails, the change would break them: these texts are never to be edited.

const tagged = defineLayout({
  epoch: '2026-01-01',
  tickMs: 10,
  fields: [
    { name: 'kind', bits: 1, value: 1 },
    { name: 'timestamp', bits: 41 },
    { name: 'node', bits: 8 },
    { name: 'sequence', bits: 10 },
    { name: 'version', bits: 3, value: 2 },
  ],
});
const counter = defineLayout({
  fields: [
    { name: 'sequence', bits: 52 },
    { name: 'server', bits: 1 },
  ],
});

describe.each([
  {
    layout: layouts.twitter,
    pins: {
      constants: 'v1 e3b0c44298fc1c149afbf4c8996fb924',
      'version:0': 'v1 1288834974657 1 a51fad48732cf011113ffe7854e2ecd7',
    },
    scope: 'nodes:0:shop',
    written: 'v1 1893456060002',
    found: 'v1 1893456005000 5f1e0c9a7b3d2e4f60718293 api-7d9f:1',
    next: { timestamp: 1893456005001 },
  },
  {
    layout: tagged,
    pins: {
      constants: 'v1 ebce7c0e730f90365952e93d6e7ec46b',
      'version:10': 'v1 1767225600000 10 64594ac925d83f6b56f253ced171c5ff',
    },
    scope: 'nodes:10:shop',
    written: 'v1 1893456060002',
    found: 'v1 1893456005000 5f1e0c9a7b3d2e4f60718293 :4194304',
    next: { timestamp: 1893456005010 },
  },
  {
    layout: counter,
    pins: {
      constants: 'v1 e3b0c44298fc1c149afbf4c8996fb924',
      'version:0': 'v1 0 1 f1d723647e944ec9e2c7426d24cb7b6a',
    },
    scope: 'nodes:0:shop',
    written: 'v1 10000',
    found: 'v1 30000 5f1e0c9a7b3d2e4f60718293 api-7d9f:1',
    next: { sequence: 30001 },
  },
])('the records of format 1, in $scope with $written', ({ layout, pins, scope, ...node }) => {
  const options = { layout, node: 1, lease: { namespace: 'shop' } };

  it('are written as they always were', async () => {
    const world = new World();
    await world.start(options);
    const stored = [...world.store.scopes]
      .filter(([, all]) => all.size > 0)
      .map(([name, all]) => [name, Object.fromEntries(all)]);
    expect(Object.fromEntries(stored)).toEqual({
      'pins:shop': pins,
      [scope]: { 1: `${node.written} 000000000001000000000001 ${hostname()}:${process.pid}` },
    });
  });

  it('are read as they always were', async () => {
    const world = new World();
    world.store.scopes.set('pins:shop', new Map(Object.entries(pins)));
    world.store.scope(scope).set('1', node.found);
    const restarted = await world.start(options);
    restarted.offsetMs = -60_000;
    expect(layout.decode(restarted.ids.nextId())).toMatchObject(node.next);
    expect(restarted.calls.filter((call) => call.write).map((call) => call.scope)).toEqual([scope]);
  });
});

describe('the records that a fence adds to format 1', () => {
  const HISTORY = 'ca978112ca1bbdcafac231b39a23dc4d';
  const here = `${hostname()}:${process.pid}`;

  it('are written as they always were', async () => {
    const world = new World();
    world.store.history = 'a';
    const holder = await world.start({ node: 1, lease: { fence: 'strict' } });
    await world.run(10_100);
    const [seenAt, until] = [world.store.fence().seenAt, world.store.fence().seenAt + 90_000];
    expect(world.store.scope('pins:default').get('fence:0')).toBe(
      `v1 ${HISTORY} ${seenAt} ${until} 60000 60000 ${seenAt}`,
    );
    expect(world.store.scope().get('1')).toBe(
      `v1 ${until + 20_000} 1000000000001000000000001 ${here}`,
    );
    await holder.close();
    expect(world.store.scope().get('1')).toBe(`v1 ${until} 0 ${here}`);
  });

  it.each([HISTORY, '-'])('are read as they always were, with the history %s', async (history) => {
    const world = new World();
    world.store.history = 'a';
    const fence = `v1 ${history} 1893455990000 1893456080000 60000 60000 0`;
    world.store.scope('pins:default').set('fence:0', fence);
    world.store.scope().set('1', 'v1 1893456085000 0 api-7d9f:1');
    const { ids } = await world.start({ node: 1 });
    expect(layouts.twitter.timestampOf(ids.nextId())).toBe(1893456085001);
  });
});

describe('the records that version 0.4 adds to format 1', () => {
  const EXCLUSION = 'v1 253402300799000 0000000000010000000000010 java';
  const TABLE_A = 'ca978112ca1bbdcafac231b39a23dc4d';
  const counter = { layout: defineLayout({ fields: [{ name: 'sequence', bits: 32 }] }) };

  it('are written as they always were', async () => {
    const world = new World();
    world.store.identity = 'a';
    await world.until(world.spawn().command().exclusions.exclude(7, 'java'));
    await world.start({ node: 1, lease: { fence: 'strict' } });
    const { countAbove } = world.spawn().command({ ...counter, lease: { namespace: 'tickets' } });
    await world.until(countAbove(500));
    expect(world.store.scope('excluded:0:default').get('7')).toBe(EXCLUSION);
    expect(Object.fromEntries(world.store.scope('pins:default'))).toMatchObject({
      'identity:0': `v1 ${TABLE_A} 0`,
      'strict:0': 'v1',
    });
    expect(world.store.scope('pins:tickets').get('counted:0')).toMatch(/^v1 18934560900\d\d 500$/);
  });

  it('are read as they always were', async () => {
    const world = new World();
    world.store.identity = 'a';
    const pins = world.store.scope('pins:default');
    pins.set('fence:0', 'v1 - 1893455990000 1893456080000 60000 60000 1893455990000');
    pins.set('identity:0', `v1 ${TABLE_A} 1`).set('counted:0', 'v1 1893456080000 500');
    expect((await world.start(counter)).ids.nextId()).toBe('501');
  });
});
