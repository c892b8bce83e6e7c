import { beforeEach, describe, expect, it } from '@jest/globals';
import { isExclusion, readRecord } from '../../../lib/lease/record.js';
import { isNodeWrite } from '../../support/virtual-store.js';
import { START, World } from '../../support/virtual-world.js';

const LEASE_MS = 60_000;
const SKEW_MS = 10_000;
let world: World;

const exclude = (node, name = 'java') =>
  world.until(world.spawn().command().exclusions.exclude(node, name));
const include = (node) => world.until(world.spawn().command().exclusions.include(node));

beforeEach(() => {
  world = new World();
  world.store.history = 'history 0';
});

describe('an exclusion', () => {
  it('is a node record and a copy of it, and nothing else is written', async () => {
    expect(await exclude(7)).toMatchObject({ outcome: 'excluded', before: { ceiling: 0 } });
    const next = expect.stringMatching(/^v1 253402300799000 [\da-f]{24}0 java$/);
    expect(world.store.log).toMatchObject([
      { scope: 'nodes:0:default', key: '7', next },
      { scope: 'excluded:0:default', key: '7', next },
    ]);
  });

  it('keeps leases off the node, also behind a fence', async () => {
    await exclude(0);
    const options = { lease: { range: [0, 1] } } as const;
    const first = await world.start(options);
    expect(first.ids.status().node).toBe(1);
    world.store.failOver();
    await expect(world.start(options)).rejects.toThrow('No node is free');
  });

  it.each([[{ node: 7 }], [{ lease: { range: [7, 7] as const } }]])(
    'is named at once to a generator with %j',
    async (options) => {
      await exclude(7, 'billing');
      await expect(world.start(options)).rejects.toThrow(
        /Node 7 is excluded for "billing".*include 7/,
      );
      expect(world.now).toBeLessThan(100);
    },
  );

  it('leaves a node that is held, and takes it once its ceiling has passed', async () => {
    const holder = await world.start({ node: 7 });
    expect(await exclude(7)).toMatchObject({ outcome: 'held', before: world.store.record(7) });
    await world.until(holder.ids.retire());
    expect(await exclude(7)).toMatchObject({ outcome: 'held' });
    await world.run(300);
    const { ceiling } = world.store.record(7);
    expect(await exclude(7)).toMatchObject({ outcome: 'excluded', before: { ceiling } });
  });

  it('leaves a node whose last tick is still running', async () => {
    const options = { layout: 'safe53', node: 7 } as const;
    const holder = await world.start(options);
    holder.ids.nextId();
    await holder.close();
    await world.run(100);
    const { exclusions } = world.spawn().command(options);
    expect((await world.until(exclusions.exclude(7, 'java'))).outcome).toBe('held');
  });

  it('can be made again, but not under another name', async () => {
    await exclude(7);
    expect([(await exclude(7)).outcome, (await exclude(7, 'go')).outcome]).toEqual([
      'already-excluded',
      'held',
    ]);
    expect(world.store.log).toHaveLength(2);
  });

  it('loses a race with a claim', async () => {
    const operator = world.spawn();
    const trapped = operator.trap(isNodeWrite);
    const excluding = operator.command().exclusions.exclude(7, 'java');
    const write = await world.until(trapped);
    await world.start({ node: 7 });
    write.deliver();
    expect((await world.until(excluding)).outcome).toBe('held');
  });

  it.each(['failOver', 'loadDump'] as const)(
    'raises the fence after %s, and waits until the lost leases have ended',
    async (loss) => {
      world.store.identity = 'table 0';
      await (await world.start({ node: 1 })).close();
      const kept = world.store.log.length;
      const holder = await world.start({ node: 7 });
      holder.crash();
      world.store[loss](kept);
      expect((await exclude(7)).outcome).toBe('excluded');
      expect(world.store.now).toBeGreaterThan(world.store.fence().until + SKEW_MS);
      expect(world.store.fence().until).toBeGreaterThan(holder.ids.status().lease!.ceiling);
    },
  );

  it('does so under “strict” in an empty store, and tells the time left', async () => {
    const { exclusions } = world.spawn().command({ lease: { fence: 'strict' } });
    const secondsLeft: number[] = [];
    const onWait = (ms) => void secondsLeft.push(Math.round(ms / 1000));
    expect((await world.until(exclusions.exclude(7, 'java', onWait))).outcome).toBe('excluded');
    expect(secondsLeft).toEqual([100, 90, 80, 70, 60, 50, 40, 30, 20, 10]);
  });

  it('is reported only when an issuer whose clock is behind is past the earlier IDs', async () => {
    const holder = await world.start({ node: 7 });
    holder.ids.nextId();
    await holder.close();
    const { ceiling } = world.store.record(7);
    await world.run(10);
    const interrupted = world.spawn();
    void interrupted.command().exclusions.exclude(7, 'java');
    await world.run(100);
    interrupted.crash();
    expect((await exclude(7)).outcome).toBe('already-excluded');
    expect(world.store.now - SKEW_MS).toBeGreaterThan(ceiling);
  });

  it('is not reported as done if a failover overtook it, until the lost lease has ended', async () => {
    await (await world.start({ node: 1 })).close();
    const kept = world.store.log.length;
    const operator = world.spawn();
    const trapped = operator.trap(isNodeWrite);
    const excluding = operator.command().exclusions.exclude(7, 'java');
    const write = await world.until(trapped);
    const { ceiling } = (await world.start({ node: 7 })).ids.status().lease!;
    world.store.failOver(kept);
    write.deliver();
    expect((await world.until(excluding)).outcome).toBe('excluded');
    expect(world.store.now).toBeGreaterThan(ceiling);
  });

  it('is made again, behind a fence, if a wipe took its record', async () => {
    const operator = world.spawn();
    const excluding = operator.command().exclusions.exclude(7, 'java');
    const write = (await world.until(operator.trap(isNodeWrite))).commit();
    world.store.wipe();
    write.reply();
    expect((await world.until(excluding)).outcome).toBe('excluded');
    expect(isExclusion(world.store.record(7))).toBe(true);
    expect(world.now).toBeGreaterThan(1.5 * LEASE_MS);
  });

  it('is made again if the wipe comes while its copy is on the way', async () => {
    const operator = world.spawn();
    const excluding = operator.command().exclusions.exclude(7, 'java');
    const isCopyWrite = ({ scope, write }) => Boolean(write) && scope.startsWith('excluded:');
    const copy = await world.until(operator.trap(isCopyWrite));
    world.store.wipe();
    copy.deliver();
    expect((await world.until(excluding)).outcome).toBe('excluded');
    expect(world.store.record(7)).toMatchObject({ holder: expect.stringContaining('java') });
  });

  it('is refused while the clocks disagree', async () => {
    await world.start({ node: 7 });
    world.store.offsetMs = 2 * LEASE_MS;
    await expect(exclude(7)).rejects.toThrow("behind the store's");
  });

  it.each(['', 'two words', 'é', 'x'.repeat(65), 'line\n'])('refuses the name %j', async (name) => {
    await expect(exclude(7, name)).rejects.toThrow('1 to 64 printable ASCII characters');
    expect(world.store.log).toEqual([]);
  });

  it('can be read with the longest name', async () => {
    await exclude(7, '~'.repeat(64));
    expect(readRecord(world.store.log[0].next)).toBeDefined();
  });
});

describe('including a node again', () => {
  it('frees it a lease later', async () => {
    await exclude(7);
    const { outcome, ceiling } = await include(7);
    expect([outcome, ceiling - START]).toEqual(['included', expect.closeTo(LEASE_MS, -2)]);
    const range = { lease: { range: [7, 7] } } as const;
    await expect(world.start(range)).rejects.toThrow('No node is free');
    await world.run(LEASE_MS);
    expect((await world.start(range)).ids.status().node).toBe(7);
  });

  it('can be undone at once, but only for the same issuer', async () => {
    await exclude(7);
    await include(7);
    expect([(await exclude(7, 'go')).outcome, (await exclude(7)).outcome]).toEqual([
      'held',
      'excluded',
    ]);
    expect([isExclusion(world.store.record(7)), world.now < 100]).toEqual([true, true]);
  });

  it('is not mistaken for a replica whose host and process are given as the name', async () => {
    const { ids } = await world.start({ node: 7 });
    const { ceiling, holder } = world.store.record(7);
    world.store.scope().set('7', `v1 ${ceiling} 1${holder}`);
    expect((await exclude(7, ids.status().lease!.holder)).outcome).toBe('held');
  });

  it('never goes under the ceiling from before, though the clocks have stepped back', async () => {
    (await world.start({ node: 7 })).crash();
    const { ceiling } = world.store.record(7);
    await world.run(2 * LEASE_MS);
    await exclude(7);
    world.store.offsetMs = -10 * LEASE_MS;
    await world.until(
      world
        .spawn(-10 * LEASE_MS)
        .command()
        .exclusions.include(7),
    );
    expect(world.store.record(7).ceiling).toBe(ceiling);
  });

  it('touches nothing but exclusions', async () => {
    await world.start({ node: 7, lease: { durationMs: 10 * LEASE_MS } });
    const writes = world.store.log.length;
    expect([(await include(7)).outcome, (await include(8)).outcome]).toEqual([
      'not-excluded',
      'not-excluded',
    ]);
    expect(world.store.log).toHaveLength(writes);
  });
});
