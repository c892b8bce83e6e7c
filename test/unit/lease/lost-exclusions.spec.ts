import { beforeEach, describe, expect, it } from '@jest/globals';
import { LeaseError } from 'nestjs-snowflake-id/core';
import { isExclusion } from '../../../lib/lease/record.js';
import { healthy, isNodeRead, refusing } from '../../support/virtual-store.js';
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
  it('over a dump from before its last holder released the node', async () => {
    world.store.identity = 'table 0';
    const replica = await world.start({ node: 1 });
    const holder = await world.start({ node: 7 });
    const kept = world.store.log.length;
    await world.run(20_000);
    await holder.close();
    await world.run(5000);
    await exclude(7);
    await world.run(5 * LEASE_MS);
    world.store.loadDump(kept);
    await world.run(2 * RENEWAL_MS);
    expect(isExclusion(world.store.record(7))).toBe(true);
    expect(warningsOf(replica)).toEqual([expect.stringMatching(/written back\. If .* can repeat/)]);
  });

  describe('over old rows that are put back into the same table', () => {
    /** Resolves to a replica that knows the exclusion, and a restore to a lease from before it. */
    async function excludeAfterBackup() {
      const replica = await world.start({ node: 1 });
      const holder = await world.start({ node: 7 });
      const kept = world.store.log.length;
      await world.run(20_000);
      await holder.close();
      await world.run(5000);
      await exclude(7);
      await world.run(5 * LEASE_MS);
      return { replica, restore: () => world.store.restore(kept) };
    }

    it('between two renewals', async () => {
      (await excludeAfterBackup()).restore();
      await world.run(RENEWAL_MS);
      expect(isExclusion(world.store.record(7))).toBe(true);
    });

    it('though newer rows, such as its copy, were left in the table', async () => {
      const { restore } = await excludeAfterBackup();
      const copy = world.store.scope(LIST).get('7')!;
      restore();
      world.store.scope(LIST).set('7', copy);
      await world.run(RENEWAL_MS);
      expect(isExclusion(world.store.record(7))).toBe(true);
    });

    it('before it claims again, so that it does not take that node itself', async () => {
      const { replica, restore } = await excludeAfterBackup();
      replica.crash();
      await world.start({ lease: { range: [6, 7] } });
      restore();
      world.store.scope().set('6', `v1 ${world.store.now + 2 * LEASE_MS} 0f other:1`);
      await world.run(RENEWAL_MS);
      expect(isExclusion(world.store.record(7))).toBe(true);
    });

    it('between a renewal and its look at the exclusions', async () => {
      const { replica, restore } = await excludeAfterBackup();
      const read = await world.until(replica.trap(({ scope }) => scope === LIST));
      restore();
      read.deliver();
      await world.run(RENEWAL_MS);
      expect(isExclusion(world.store.record(7))).toBe(true);
      expect(warningsOf(replica)).toEqual([expect.stringContaining('written back')]);
    });
  });

  it('over the claim of a newcomer that saw no loss, which then stops', async () => {
    await exclude(7);
    const replica = await world.start({ node: 1 });
    world.store.wipe();
    const newcomer = await world.start({ node: 7 });
    await world.run(2 * RENEWAL_MS);
    expect(isExclusion(world.store.record(7))).toBe(true);
    expect(warningsOf(replica)).toEqual([expect.stringMatching(/written back\. If .* can repeat/)]);
    expect(() => newcomer.ids.nextId()).toThrow(LeaseError);
  });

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

  it.each(['on', 'off'])('over an inclusion that had been undone (fence %s)', async (fence) => {
    await world.start({ node: 1, lease: { fence } });
    await exclude(7);
    await include(7);
    const kept = world.store.log.length;
    await exclude(7);
    await world.run(LEASE_MS + RENEWAL_MS);
    world.store.failOver(kept);
    // Without a fence, nothing brings the next review forward.
    await world.run(fence === 'on' ? RENEWAL_MS : LEASE_MS + RENEWAL_MS);
    expect(isExclusion(world.store.record(7))).toBe(true);
  });

  it('that version 0.3 made without a copy', async () => {
    await exclude(7);
    world.store.scope(LIST).clear();
    const first = await world.start({ node: 1 });
    await world.run(RENEWAL_MS);
    first.crash();
    const second = await world.start({ node: 2 });
    await world.run(2 * LEASE_MS);
    expect(second.calls.filter((call) => isNodeRead(call) && !call.key)).toEqual([]);
    world.store.wipe();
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
});

describe('a running replica leaves alone', () => {
  /** Among 400 others, a review's random sample is unlikely to have node 7. */
  const OTHERS = [0, 400];
  async function excludeOthers(count) {
    for (let i = 0; i < count; i++) await exclude(100 + i);
  }
  const isNotAboutOthers = (warning) => !/exclusion of node \d{3} /.test(warning);

  it.each(OTHERS)('a node that was included again, among %i others', async (others) => {
    await excludeOthers(others);
    await exclude(7);
    const replica = await world.start({ node: 1 });
    await world.run(RENEWAL_MS);
    await include(7);
    await world.run(LEASE_MS + RENEWAL_MS);
    expect(isExclusion(world.store.record(7))).toBe(false);
    world.store.wipe();
    await world.run(RENEWAL_MS);
    expect([world.store.record(7), warningsOf(replica).filter(isNotAboutOthers)]).toEqual([
      undefined,
      [],
    ]);
  });

  it.each(OTHERS)(
    'a node whose inclusion left the copy as it was, among %i others',
    async (others) => {
      await excludeOthers(others);
      await exclude(7);
      const copy = world.store.scope(LIST).get('7')!;
      const older = await world.start({ node: 1 });
      await world.run(RENEWAL_MS);
      await include(7);
      world.store.scope(LIST).set('7', copy);
      await world.run(2 * LEASE_MS);
      const holder = await world.start({ node: 7 });
      await world.run(2 * LEASE_MS);
      world.store.wipe();
      await world.run(LEASE_MS);
      expect(holder.ids.status()).toMatchObject({ node: 7, lease: { state: 'held' } });
      expect([older, holder].flatMap(warningsOf).filter(isNotAboutOthers)).toEqual([]);
    },
  );

  it.each(['a lifted exclusion', 'a lease'])('%s that a fence then covers', async (record) => {
    await exclude(7);
    const copy = world.store.scope(LIST).get('7')!;
    const replica = await world.start({ node: 1 });
    await world.run(RENEWAL_MS);
    replica.network = refusing;
    await include(7);
    if (record === 'a lease') {
      await world.run(2 * LEASE_MS);
      await (await world.start({ node: 7 })).close();
    } else world.store.scope(LIST).set('7', copy);
    world.store.failOver();
    replica.network = healthy;
    await world.run(2 * RENEWAL_MS);
    expect([isExclusion(world.store.record(7)), warningsOf(replica)]).toEqual([false, []]);
  });

  it('a node that was leased after a restore, and warns though an old copy came back', async () => {
    await exclude(7);
    await include(7);
    const kept = world.store.log.length;
    await exclude(7);
    const replica = await world.start({ node: 1 });
    await world.run(2 * LEASE_MS);
    world.store.failOver(kept);
    await world.start({ node: 7 });
    await world.run(LEASE_MS);
    expect(warningsOf(replica)).toEqual([expect.stringContaining('nodes exclude 7 --for java')]);
  });

  it('a node that a newcomer has leased behind the fence, and warns of it', async () => {
    await exclude(7);
    const replica = await world.start({ node: 1 });
    world.store.wipe();
    await world.start({ node: 7, lease: { fence: 'strict' } });
    await world.run(2 * RENEWAL_MS);
    expect(isExclusion(world.store.record(7))).toBe(false);
    expect(warningsOf(replica)).toEqual([expect.stringContaining('nodes exclude 7 --for java')]);
  });
});

it('a harmless restart does not undo an inclusion by 0.3 under a live 0.3 holder', async () => {
  await exclude(7);
  const copy = world.store.scope(LIST).get('7')!;
  const replica = await world.start({ node: 1 });
  await world.run(RENEWAL_MS);
  await include(7);
  world.store.scope(LIST).set('7', copy); // 0.3 does not touch the copy
  await world.run(2 * LEASE_MS);
  // As 0.3, this holder sees no copies and writes none.
  const old = world.spawn();
  old.network = (call) =>
    call.scope === LIST
      ? call.reply(call.write ? true : { now: world.store.now, values: { searched: 'v1' } })
      : call.deliver();
  const holder = await old.start({ node: 7 });
  await world.run(60 * LEASE_MS);
  world.store.failOver(); // loses nothing
  await world.run(3 * RENEWAL_MS);
  expect({
    excluded: isExclusion(world.store.record(7)),
    canIssue: holder.ids.status().canIssue,
    fences: replica.ids.metrics().losses,
  }).toEqual({ excluded: false, canIssue: true, fences: 1 });
});

it('a restore that leaves the copy keeps the exclusion, though a young replica looks first', async () => {
  const replica = await world.start({ node: 1 });
  const holder = await world.start({ node: 7 });
  const dump = new Map(world.store.scope());
  await world.run(20_000);
  await holder.close();
  await world.run(5000);
  await exclude(7);
  await world.run(5 * LEASE_MS);
  await world.run(10_000 - (world.now % 10_000) + 5000); // half way between two renewals
  const young = await world.start({ node: 2 });
  await world.run(7000);
  for (const [key, text] of dump) world.store.scope().set(key, text); // newer rows stay
  await world.run(3 * LEASE_MS);
  expect(replica.eventTypes).toContain('lease-lost'); // its own record did show the loss
  expect({
    excluded: isExclusion(world.store.record(7)),
    warnings: [replica, young].flatMap(warningsOf).length,
  }).toEqual({ excluded: true, warnings: 1 });
});

it('warns within two renewals that a newcomer has leased a lost exclusion', async () => {
  const replica = await world.start({ node: 1 });
  const before = world.store.log.length;
  await exclude(7);
  const made = world.store.log.slice(before);
  await world.run(2 * LEASE_MS);
  // The failover takes the exclusion; the replica's own record survives.
  for (const { scope, key } of made) world.store.scope(scope).delete(key);
  world.store.failOver();
  await world.start({ node: 7 });
  const at = world.now;
  while (warningsOf(replica).length === 0 && world.now - at < 3 * LEASE_MS) await world.run(500);
  expect(world.now - at).toBeLessThan(2 * RENEWAL_MS + 500);
});

it.each([RENEWAL_MS, 5 * LEASE_MS])(
  'keeps an exclusion of %i ms through a restore, though the replica that sees the loss is 30 s late',
  async (age) => {
    const old = await world.start({ node: 1 });
    const holder = await world.start({ node: 7 });
    await world.run(RENEWAL_MS);
    const dump = new Map(world.store.scope());
    await holder.close();
    await world.run(1000);
    await exclude(7);
    // It is not in the dump, so its own record shows no loss. It looks every second.
    await world.start({ node: 2, lease: { durationMs: 6000 } });
    await world.run(age);
    old.network = refusing;
    for (const [key, text] of dump) world.store.scope().set(key, text);
    await world.run(30_000);
    old.network = healthy;
    await world.run(3 * LEASE_MS);
    expect(isExclusion(world.store.record(7))).toBe(true);
  },
);

it('two reviews at once leave no suspicion that lasts for ever', async () => {
  await exclude(7);
  const copy = world.store.scope(LIST).get('7')!;
  await include(7);
  world.store.scope(LIST).set('7', copy); // as 0.3 leaves it
  await world.run(2 * LEASE_MS);
  (await world.start({ node: 7 })).crash(); // as 0.3, it never touches the copy
  const replica = await world.start({ lease: { range: [1, 2] } });
  const { node } = replica.ids.status();
  await world.run(15_000); // first look: suspected
  const isLook = (call) => isNodeRead(call) && call.key === '7';
  const second = await world.until(replica.trap(isLook));
  // An outage begins during the second look, and another replica takes the expired node.
  replica.network = () => {};
  await world.run(70_000);
  await world.start({ node });
  replica.network = (call) => (isLook(call) ? undefined : call.deliver());
  await world.until(replica.trap(({ scope }) => scope === LIST)).then((call) => call.deliver());
  const third = await world.until(replica.trap(isLook)); // R5's review
  replica.network = healthy;
  second.deliver();
  third.deliver();
  await world.run(10 * LEASE_MS);
  replica.calls.length = 0;
  await world.run(10 * LEASE_MS);
  expect(replica.calls.filter(({ scope }) => scope === LIST).length).toBeLessThanOrEqual(12);
});
