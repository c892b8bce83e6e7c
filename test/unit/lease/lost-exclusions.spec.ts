import { beforeEach, describe, expect, it } from '@jest/globals';
import { isExclusion } from '../../../lib/lease/record.js';
import { healthy, refusing } from '../../support/virtual-store.js';
import { World } from '../../support/virtual-world.js';

const LEASE_MS = 60_000;
const RENEWAL_MS = 10_050;
const LIST = 'excluded:0:default';
let world: World;

const exclude = (node) => world.until(world.spawn().command().exclusions.exclude(node, 'java'));
const include = (node) => world.until(world.spawn().command().exclusions.include(node));
const warningsOf = ({ events }) =>
  events.filter(({ type }) => type === 'store-unsafe').map(({ message }) => message);

beforeEach(() => {
  world = new World();
  world.store.history = 'history 0';
});

describe('a running replica writes an exclusion back', () => {
  it('after each wipe, and says so', async () => {
    await exclude(7);
    const text = world.store.scope().get('7');
    const replica = await world.start({ node: 1 });
    world.store.wipe();
    await world.run(RENEWAL_MS);
    expect(world.store.scope().get('7')).toBe(text);
    expect(warningsOf(replica)).toEqual([expect.stringMatching(/node 7 .*"java".* written back/)]);

    replica.crash();
    await world.start({ node: 2 });
    world.store.wipe();
    await world.run(RENEWAL_MS);
    expect(world.store.scope().get('7')).toBe(text);
  });

  it('over the earlier record that a restore brings back, though it was made after the start', async () => {
    await (await world.start({ node: 7 })).close();
    await world.start({ node: 1 });
    const kept = world.store.log.length;
    await exclude(7);
    await world.run(LEASE_MS + RENEWAL_MS);
    world.store.restore(kept);
    await world.run(RENEWAL_MS);
    expect(isExclusion(world.store.record(7))).toBe(true);
  });

  it('before it looks for a node itself', async () => {
    await exclude(0);
    const replica = await world.start({ lease: { range: [0, 1] } });
    replica.network = refusing;
    world.store.wipe();
    await world.start({ node: 1 });
    replica.network = healthy;
    await world.run(RENEWAL_MS);
    expect(isExclusion(world.store.record(0))).toBe(true);
  });

  it('that is on no list, if it came across it', async () => {
    await exclude(0);
    world.store.scope(LIST).clear();
    await world.start({ node: 1 });
    await expect(world.start({ lease: { range: [0, 1] } })).rejects.toThrow('No node is free');
    const replica = await world.start({ lease: { range: [0, 2] } });
    // Node 2 is the only one left, so make the search go past node 0.
    world.store.scope().set('2', `v1 ${world.store.now + 9e6} 0f other:1`);
    await world.run(RENEWAL_MS);
    expect(replica.ids.status().lease!.state).toBe('lost');
    world.store.wipe();
    await world.run(RENEWAL_MS);
    expect(isExclusion(world.store.record(0))).toBe(true);
  });
});

describe('a running replica leaves alone', () => {
  it('a node that was included again', async () => {
    await exclude(7);
    const replica = await world.start({ node: 1 });
    await include(7);
    await world.run(LEASE_MS + RENEWAL_MS);
    expect(isExclusion(world.store.record(7))).toBe(false);
    world.store.wipe();
    await world.run(RENEWAL_MS);
    expect([world.store.record(7), warningsOf(replica)]).toEqual([undefined, []]);
  });

  it('a node that a newcomer has leased since the wipe, and warns of it', async () => {
    await exclude(7);
    const replica = await world.start({ node: 1 });
    world.store.wipe();
    await world.start({ node: 7 });
    await world.run(3 * LEASE_MS);
    expect(isExclusion(world.store.record(7))).toBe(false);
    expect(warningsOf(replica)).toEqual([expect.stringContaining('nodes exclude 7 --for java')]);
  });
});
