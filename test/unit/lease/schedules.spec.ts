import { beforeEach, describe, expect, it } from '@jest/globals';
import { defineLayout, layouts, LeaseError } from 'nestjs-snowflake-id/core';
import { healthy, isNodeRead, isNodeWrite, refusing } from '../../support/virtual-store.js';
import { START, World } from '../../support/virtual-world.js';
import { Ledger } from '../../support/simulation/ledger.js';

// Orders of events that are too narrow for random faults to find reliably.

const LEASE_MS = 600;
const layout = defineLayout({
  epoch: '2029-12-01',
  tickMs: 10,
  fields: [
    { name: 'timestamp', bits: 40 },
    { name: 'node', bits: 1 },
    { name: 'sequence', bits: 1 },
  ],
});
const oneNode = { layout, lease: { durationMs: LEASE_MS, range: [0, 0] } } as const;
const twoNodes = { layout, lease: { durationMs: LEASE_MS } };
/** A fence would lift a new span above the last tick used, and hide the rule that does so. */
const unfenced = { layout, lease: { durationMs: LEASE_MS, fence: 'off' } } as const;

type Running = Awaited<ReturnType<World['start']>>;
let world: World;
let ledger: Ledger;

beforeEach(() => {
  world = new World();
  ledger = new Ledger();
});

function issue({ id, ids }: Running, count = 1) {
  const issued = ids.nextIds(count);
  ledger.enter(id, issued);
  return layout.decode(issued.at(-1)!);
}

/** Turns a process's clock back to the start, so that it takes the earliest tick it believes its own. */
function rewind<P extends Running>(process: P) {
  process.offsetMs = -world.now;
  return process;
}

/** Uses every tick that a process will give without a renewal. */
async function drain(process: Running) {
  for (let i = 0; i < 1000 && process.ids.status().canIssue; i++) {
    await world.run(10);
    issue(process);
  }
  expect(() => process.ids.nextId()).toThrow(LeaseError);
}

/** A holder that is cut off, and has lost its only node to a second. */
async function takeover() {
  const first = await world.start(oneNode);
  first.network = refusing;
  await world.run(LEASE_MS + 50);
  return [first, await world.start(oneNode)];
}

describe('a span', () => {
  it('ends at its ceiling, where the next holder begins', async () => {
    const [first, second] = await takeover();
    const lowest = issue(rewind(second));
    await drain(first);
    expect(issue(second).timestamp).toBe(lowest.timestamp);
  });

  it('leaves the tick that its floor falls in to the holder before', async () => {
    const first = await world.start(oneNode);
    const last = issue(first);
    await first.close();
    const second = rewind(await world.start(oneNode));
    expect(issue(second).timestamp).toBe(last.timestamp + 10);
  });

  it('does not grow by a renewal that was sent but not stored', async () => {
    const first = await world.start(oneNode);
    const renewal = await world.until(first.trap(isNodeWrite));
    first.network = refusing;
    await world.run(LEASE_MS);
    const second = rewind(await world.start(oneNode));
    issue(second);
    renewal.commit().reply();
    await drain(first);
    expect(renewal.result).toBe(false);
  });
});

describe('a release', () => {
  it('by a holder that issued nothing keeps what earlier holders reserved', async () => {
    const [first, idle] = await takeover();
    await idle.close();
    const third = rewind(await world.start(oneNode));
    issue(third, 8);
    await drain(rewind(first));
    expect(issue(third).timestamp).toBeGreaterThan(START + LEASE_MS);
  });

  it('keeps the last tick used, though the clock has gone back', async () => {
    const first = await world.start(oneNode);
    issue(first);
    await world.run(50);
    const last = issue(first);
    await rewind(first).close();
    expect(world.store.record(0).ceiling).toBe(last.timestamp);
  });

  it('leaves alone a record that another holder has taken', async () => {
    const [first, second] = await takeover();
    const record = world.store.record(0);
    issue(second);
    first.network = healthy;
    await first.close();
    expect(world.store.record(0)).toEqual(record);
  });

  it('that arrives after another holder has taken the node changes nothing', async () => {
    const first = await world.start(oneNode);
    const trapped = first.trap(isNodeWrite);
    void first.ids.close();
    const release = await world.until(trapped);
    await world.run(LEASE_MS + 50);
    await world.start(oneNode);
    expect(release.commit().result).toBe(false);
  });

  it('comes after the last ID', async () => {
    const first = await world.start(oneNode);
    issue(first);
    void first.ids.close();
    expect(() => first.ids.nextId()).toThrow('closed');
  });

  it('tries again when a renewal lands between its read and its write', async () => {
    const first = await world.start(oneNode);
    const last = issue(first);
    const renewal = await world.until(first.trap(isNodeWrite));
    const trapped = first.trap(isNodeWrite);
    const closing = first.ids.close();
    const release = await world.until(trapped);
    renewal.commit().reply();
    release.deliver();
    await world.until(closing);
    expect([renewal.result, release.result]).toEqual([true, false]);
    expect(world.store.record(0).ceiling).toBe(last.timestamp);
  });

  it('is not undone by a renewal whose read was on its way', async () => {
    const first = await world.start(oneNode);
    const last = issue(first);
    const read = await world.until(first.trap(isNodeRead));
    await first.close();
    read.deliver();
    await world.run(LEASE_MS);
    expect(world.store.record(0).ceiling).toBe(last.timestamp);
    expect(first.eventTypes).toEqual(['lease-acquired', 'lease-released']);
  });

  it('is not followed by a claim whose read was on its way', async () => {
    const [first, second] = await takeover();
    await second.close();
    const record = world.store.record(0);
    first.network = healthy;
    (await world.until(first.trap(isNodeRead))).deliver();
    const read = await world.until(first.trap(isNodeRead));
    await first.close();
    read.deliver();
    await world.run(10);
    expect(world.store.record(0)).toEqual(record);
  });

  it('also gives back a node whose claim was on its way', async () => {
    const [first, second] = await takeover();
    await second.close();
    const { ceiling } = world.store.record(0);
    first.network = healthy;
    const claim = await world.until(first.trap(isNodeWrite));
    const closing = first.ids.close();
    await world.run(20);
    claim.deliver(0);
    await world.until(closing);
    expect(claim.result).toBe(true);
    expect(world.store.record(0).ceiling).toBe(ceiling);
  });
});

describe('a claim', () => {
  it('is told from an earlier attempt on the same node, which had a lower floor', async () => {
    const slow = world.spawn();
    const trapped = slow.trap(isNodeWrite);
    const starting = slow.launch(oneNode);
    const lost = await world.until(trapped);

    const between = await world.start(oneNode);
    issue(rewind(between), 8);
    await between.close();
    await world.run(100);

    const trappedAgain = slow.trap(isNodeWrite);
    lost.fail();
    (await world.until(trappedAgain)).commit().fail();
    const ids = await world.until(starting);
    expect(issue(rewind(Object.assign(slow, { ids }) as Running)).node).toBe(0);
  });

  it('is told from that of another process on the same host with the same pid', async () => {
    const [one, other] = [world.spawn(), world.spawn()];
    const trapped = Promise.all([one.trap(isNodeWrite), other.trap(isNodeWrite)]);
    const starts = Promise.allSettled([one.launch(oneNode), other.launch(oneNode)]);
    for (const claim of await world.until(trapped)) claim.deliver();
    const outcomes = await world.until(starts);
    expect(outcomes.map(({ status }) => status)).toEqual(['fulfilled', 'rejected']);
  });

  it.each(['fail', 'reply'] as const)(
    'that was stored is written again and kept, whatever the sender heard (%s)',
    async (answer) => {
      const process = world.spawn();
      const trapped = process.trap(isNodeWrite);
      const starting = process.launch(twoNodes);
      const claim = (await world.until(trapped)).commit();
      if (answer === 'fail') claim.fail();
      else claim.reply(false);
      const ids = await world.until(starting);
      expect([...world.store.scope().keys()]).toEqual([String(ids.status().node)]);
      expect(process.calls.filter(isNodeWrite)).toHaveLength(2);
      expect(ids.metrics().driftMs).toBe(0);
    },
  );

  it('that lands just ahead of its own retry is not taken for a live twin', async () => {
    const process = world.spawn();
    const trapped = process.trap(isNodeWrite);
    const starting = process.launch({ ...oneNode, node: 0 });
    const late = await world.until(trapped);
    const retry = await world.until(process.trap(isNodeWrite));
    late.commit();
    retry.deliver();
    await world.until(starting);
    expect([late.result, retry.result]).toEqual([true, false]);
    expect(process.eventTypes).toEqual(['store-waiting', 'lease-acquired']);
  });

  it('of a lower node starts in a later tick, so that IDs go on rising', async () => {
    const mover = await world.start(unfenced);
    expect(mover.ids.status().node).toBe(1);
    const last = issue(mover);
    // Another holder's record, with a ceiling that keeps the node from being free.
    world.store.scope().set('1', `v1 ${START + 100 * LEASE_MS} 0f other:1`);
    await world.run(LEASE_MS / 6 + 5);
    expect(issue(rewind(mover))).toMatchObject({ node: 0, timestamp: last.timestamp + 10 });
  });

  it('of a lower node starts in a later tick, though the clock reads the same', async () => {
    const stopped = START + 5;
    const mover = await world.start({ ...unfenced, clock: () => stopped });
    const [before, { node }] = [mover.ids.nextBigInt(), mover.ids.status()];
    world.store.scope().set(String(node), `v1 ${START + 100 * LEASE_MS} 0f other:1`);
    await world.run(LEASE_MS / 6 + 5);
    const after = layout.decode(mover.ids.nextId());
    expect([node, after.node, BigInt(after.id) > before]).toEqual([1, 0, true]);
  });

  it('after a takeover starts above all that the other holder used', async () => {
    const [first, second] = await takeover();
    issue(first);
    const theirs = issue(rewind(second), 8);
    await second.close();
    first.network = healthy;
    await world.run(LEASE_MS / 3);
    expect(first.eventTypes).toContain('lease-lost');
    expect(issue(rewind(first)).timestamp).toBe(theirs.timestamp + 10);
  });
});

describe('a renewal', () => {
  it('that was stored is written again if its reply was lost', async () => {
    const holder = await world.start(oneNode);
    (await world.until(holder.trap(isNodeWrite))).commit().fail();
    world.store.offsetMs = -50;
    await world.run(10);
    expect(holder.ids.status().lease!.ceiling).toBe(world.store.record(0).ceiling);
    expect(holder.eventTypes).toEqual(['lease-acquired']);
  });

  it('never lowers the ceiling when both clocks go back', async () => {
    const holder = await world.start(oneNode);
    const { ceiling } = world.store.record(0);
    holder.offsetMs = world.store.offsetMs = -10 * LEASE_MS;
    await world.run(LEASE_MS);
    expect(world.store.record(0).ceiling).toBe(ceiling);
    expect(holder.eventTypes).not.toContain('lease-lost');
  });

  it('keeps ahead of the IDs when the store’s clock has gone back', async () => {
    const holder = await world.start({ layout: layouts.twitter, lease: oneNode.lease });
    world.store.offsetMs = -100 * LEASE_MS;
    for (let i = 0; i < 300; i++) {
      await world.run(10);
      holder.ids.nextId();
    }
    const { timestamp } = layouts.twitter.decode(holder.ids.nextId());
    expect(holder.clock() - timestamp).toBeLessThan(LEASE_MS / 6);
  });
});

describe('a block of a counter', () => {
  const counter = { layout: defineLayout({ fields: [{ name: 'sequence', bits: 40 }] }) };

  it('goes to one of two generators that ask for it at once', async () => {
    const [one, other] = [world.spawn(), world.spawn()];
    const trapped = Promise.all([one.trap(isNodeWrite), other.trap(isNodeWrite)]);
    const starts = Promise.all([one.launch(counter), other.launch(counter)]);
    for (const write of await world.until(trapped)) write.deliver();
    expect((await world.until(starts)).map((ids) => ids.nextId())).toEqual(['1', '10001']);
  });

  it('is not wasted when the store says false of a write that it made', async () => {
    const process = world.spawn();
    const trapped = process.trap(isNodeWrite);
    const starting = process.launch(counter);
    (await world.until(trapped)).commit().reply(false);
    expect((await world.until(starting)).nextId()).toBe('1');
  });
});
