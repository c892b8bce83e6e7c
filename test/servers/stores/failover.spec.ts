// Real servers lose acknowledged writes. Each namespace has one node on offer, so any wrong claim
// collides, and each scenario also runs without the fence, where it must give duplicates.
import { describe, expect, it, jest } from '@jest/globals';
import { Redis } from 'ioredis';
import { createGenerator } from 'nestjs-snowflake-id/core';
import { useCleanup } from '../../support/cleanup.js';
import { startHangingProxy } from '../../support/hanging-proxy.js';
import { openStore } from '../../support/open-store.js';
import { startRedis } from '../../support/servers.js';
import { until } from '../../support/until.js';
import { replicaPairs } from './replica-pairs.js';

interface Options {
  node?: number;
  range?: [number, number];
  durationMs?: number;
}

const LEASE_MS = 8000;

const later = useCleanup();
const pairs = replicaPairs(later);

/** The generators of one namespace. Every few ms, each that is open is asked for IDs. */
function fleet(namespace, fence, options: Options = {}) {
  const { node, range = [5, 5], durationMs = LEASE_MS } = options;
  const members = new Set<Awaited<ReturnType<typeof createGenerator>>>();
  const issued = new Set();
  const tally = { duplicates: 0, failures: [] };
  const events = [];

  function serve() {
    try {
      for (const id of [...members].flatMap((ids) => ids.nextIds(3))) {
        if (issued.has(id)) tally.duplicates++;
        issued.add(id);
      }
    } catch (error) {
      tally.failures.push(error.message);
    }
  }
  later(setInterval(serve, 5), clearInterval);

  function stop(ids) {
    members.delete(ids);
    return ids.close();
  }

  return {
    tally,
    stop,
    count: (type) => events.filter((event) => event.type === type).length,
    async start(url) {
      const { store } = later(await openStore(url), (it) => it.close());
      const lease = {
        namespace,
        fence,
        durationMs,
        maxSkewMs: 2000,
        ...(node === undefined && { range }),
      };
      const ids = await createGenerator({ store, node, lease, onEvent: (it) => events.push(it) });
      members.add(later(ids, stop));
      serve();
      return ids;
    },
  };
}

const CLEAN = { duplicates: 0, failures: [] };
const all = <T, R>(items: T[], task: (item: T, i: number) => Promise<R>) =>
  Promise.all(items.map(task));
const timestampOf = (ids) => ids.layout.decode(ids.nextId()).timestamp;
const ceilingOf = (ids) => ids.status().lease.ceiling;
const relayTo = async (server) => later(await startHangingProxy(server), (it) => it.stop());

/** Resolves when each has written a higher ceiling. */
function renewed(generators) {
  const before = generators.map(ceilingOf);
  return until('they renew', () => generators.every((ids, i) => ceilingOf(ids) > before[i]));
}

async function expectFenced(fenced, holder, newcomer) {
  expect(timestampOf(newcomer)).toBeGreaterThan(ceilingOf(holder));
  expect(newcomer.metrics().losses).toBe(1);
  await until('the holder knows', () => holder.metrics().losses > 0 && fenced.count('lease-lost'));
  await renewed([newcomer]);
  expect(fenced.count('store-fenced')).toBeGreaterThanOrEqual(2);
  expect(fenced.tally).toEqual(CLEAN);
}

describe.each([
  ['PostgreSQL', pairs.postgres],
  ['MariaDB', pairs.mariadb],
  ['Redis', pairs.redis],
])('an asynchronous failover of %s', (_, startPair) => {
  it('repeats no ID and fails no request, whether it loses a claim or renewals', async () => {
    const pair = await startPair();
    // Holders come back last, so that a newcomer is the first to see the new primary.
    const slow = await relayTo(pair);
    const lostRenewals = [fleet('renewals', 'on'), fleet('renewals, unfenced', 'off')];
    const lostClaim = [fleet('claim', 'on'), fleet('claim, unfenced', 'off')];
    const fleets = [...lostRenewals, ...lostClaim];

    await all(lostClaim, async (it) => it.stop(await it.start(pair.url)));
    const holders = await all(lostRenewals, (it) => it.start(slow.url));
    await pair.cutOffReplica();
    const replicated = Date.now() + LEASE_MS;
    holders.push(...(await all(lostClaim, (it) => it.start(slow.url))));
    await until('the leases on the replica have expired', () => Date.now() > replicated);

    await pair.failOver(() => slow.hang());
    const newcomers = await all(fleets, (it) => it.start(pair.url));
    slow.pointAt(pair);

    for (const i of [1, 3]) await until('IDs repeat unfenced', () => fleets[i].tally.duplicates);
    await all([0, 2], (i) => expectFenced(fleets[i], holders[i], newcomers[i]));
  });

  it('lets survivors carry on with true timestamps, and restart behind the fence', async () => {
    const pair = await startPair();
    const leased = fleet('leased', 'on', { range: [5, 6], durationMs: 15_000 });
    const fixed = fleet('fixed', 'on', { node: 5, durationMs: 15_000 });
    const slow = await relayTo(pair);
    const survivors = await all([leased, fixed], (it) => it.start(slow.url));
    // No renewal is acknowledged after the replica's last write, so their records stay intact.
    slow.hang();
    await pair.cutOffReplica();
    await pair.failOver();
    slow.pointAt(pair);
    await until('they notice', () => survivors.every((ids) => ids.metrics().losses === 1));
    await renewed(survivors);
    for (const ids of survivors) expect(timestampOf(ids)).toBeLessThanOrEqual(Date.now());

    let [overlapping, replaced] = survivors;
    for (let round = 0; round < 4; round++) {
      const next = await leased.start(pair.url);
      await leased.stop(overlapping);
      overlapping = next;
      await fixed.stop(replaced);
      replaced = await fixed.start(pair.url);
      if (round > 0) continue;
      for (const ids of [next, replaced]) expect(timestampOf(ids)).toBeGreaterThan(Date.now());
    }
    expect([leased.count('lease-waiting'), fixed.count('lease-waiting')]).toEqual([0, 0]);
    expect([leased.tally, fixed.tally]).toEqual([CLEAN, CLEAN]);
  });
});

describe("a Redis without persistence, under fence: 'strict'", () => {
  it.each([
    ['a restart', (server) => server.restart()],
    ['FLUSHALL', ({ url }) => later(new Redis(url), (it) => it.disconnect()).flushall()],
  ])('repeats no ID and fails no request after %s', async (_, wipe) => {
    const server = later(await startRedis(['--appendonly', 'no']), (it) => it.stop());
    const slow = await relayTo(server);
    const [strict, unfenced] = ['strict', 'off'].map((fence) =>
      fleet(fence, fence, { durationMs: 5000 }),
    );
    const [holder] = await all([strict, unfenced], (it) => it.start(slow.url));
    // A first start is behind a fence too, and a loss that takes a standing fence is not covered.
    await until('that fence ends', () => timestampOf(holder) <= Date.now());
    const losses = holder.metrics().losses;

    slow.hang();
    await wipe(server);
    const [newcomer] = await all([strict, unfenced], (it) => it.start(server.url));
    slow.pointAt(server);

    await until('IDs repeat unfenced', () => unfenced.tally.duplicates);
    await expectFenced(strict, holder, newcomer);
    await until('the holder counts it', () => holder.metrics().losses > losses);
  });
});

it('an empty Redis counts as a loss by default, also where NODE_ENV is not set', async () => {
  const env = { ...process.env, NODE_ENV: undefined };
  later(jest.replaceProperty(process, 'env', env), (it) => it.restore());
  const { url } = later(await startRedis(), (it) => it.stop());
  const start = async (lease = {}) =>
    later(await createGenerator({ storeUrl: url, node: 5, lease, onEvent() {} }), (it) =>
      it.close(),
    );
  const { ceiling } = (await start({ fence: 'on' })).status().lease;
  await later(new Redis(url), (it) => it.disconnect()).flushall();
  expect(timestampOf(await start())).toBeGreaterThan(ceiling);
});
