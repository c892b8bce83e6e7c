// A deployed service, on default settings, while its store loses everything or goes back in time.
// Only the range is set, to one node, so that a wrong claim is sure to collide. Each case also runs
// without the fence, where it must give duplicates.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { Redis } from 'ioredis';
import { createGenerator } from 'nestjs-snowflake-id/core';
import pg from 'pg';
import { dumpMongodb, dumpMysql, dumpPostgres } from '../../support/dumps.js';
import { startFailoverCluster } from '../../support/failover-cluster.js';
import { startHangingProxy } from '../../support/hanging-proxy.js';
import '../../support/load-server-code.js';
import { startMongodb } from '../../support/mongodb.js';
import { startMariadb, startPostgres, startRedis } from '../../support/servers.js';
import { until } from '../../support/until.js';

// The cases run side by side, because each waits for a renewal.
const generators = [];
const servers = [];
beforeAll(
  () => void jest.replaceProperty(process, 'env', { ...process.env, NODE_ENV: 'production' }),
);
afterAll(async () => {
  await Promise.all(generators.map((stop) => stop()));
  await Promise.all(servers.map((server) => server.stop()));
  jest.restoreAllMocks();
});

async function own(starting) {
  const server = await starting;
  servers.push(server);
  return server;
}

/** The replicas of one namespace. Each is asked for IDs, in the same millisecond as the others. */
function service(namespace, { lease = {}, ...options } = {}) {
  const replicas = [];
  const issued = new Set();
  const tally = { duplicates: 0, refusals: 0 };
  let now;
  const clock = () => now ?? Date.now();
  const create = (storeUrl, overrides = {}) =>
    createGenerator({
      ...options,
      storeUrl,
      clock,
      lease: { namespace, range: [5, 5], ...lease, ...overrides },
      onEvent() {},
    });

  function serve() {
    now = Date.now();
    for (const replica of replicas) {
      try {
        for (const id of replica.nextIds(300)) {
          if (issued.has(id)) tally.duplicates++;
          issued.add(id);
        }
      } catch {
        tally.refusals++;
      }
    }
    now = undefined;
  }
  const timer = setInterval(serve, 100);
  generators.push(() => (clearInterval(timer), Promise.all(replicas.map((it) => it.close()))));

  return {
    tally,
    /** Leaves the records of a service that has run for a while, so that no first fence stands. */
    establish: async (url) => (await create(url, { fence: 'on' })).close(),
    async start(url) {
      const replica = await create(url);
      replicas.push(replica);
      serve();
      return replica;
    },
  };
}

const timestampOf = (ids) => ids.layout.decode(ids.nextId()).timestamp;

/**
 * An old replica runs, the store loses its claim, and a new replica starts before the old one knows.
 * `prepare` runs before that claim, and returns what causes the loss.
 */
async function expectNoDuplicates(server, prepare) {
  const relay = await own(startHangingProxy(server));
  const both = [service('default'), service('unfenced', { lease: { fence: 'off' } })];
  for (const each of both) await each.establish(server.url);
  const lose = await prepare(relay);
  const [old] = await Promise.all(both.map((each) => each.start(relay.url)));
  expect(old.metrics()).toMatchObject({ driftMs: expect.closeTo(0, -3), losses: 0 });

  relay.hang();
  const { url } = (await lose()).replacement ?? server;
  const lostCeiling = old.status().lease.ceiling;
  const [young] = await Promise.all(both.map((each) => each.start(url)));
  relay.resume();

  expect(both[0].tally.duplicates).toBe(0);
  expect(timestampOf(young)).toBeGreaterThan(lostCeiling);
  await until('the old replica knows of the loss', () => old.metrics().losses > 0, 90_000);
  await sleep(500);
  expect(both[0].tally).toEqual({ duplicates: 0, refusals: 0 });
  expect(both[1].tally.duplicates).toBeGreaterThan(0);
}

describe('no ID repeats, and no call fails', () => {
  it.concurrent('after FLUSHALL', async () => {
    const server = await own(startRedis());
    await expectNoDuplicates(server, () => () => {
      const client = new Redis(server.url);
      return client.flushall().finally(() => client.disconnect());
    });
  });

  it.concurrent('when Redis is replaced, and the old sockets stay silent', async () => {
    const [server, replacement] = await Promise.all([own(startRedis()), own(startRedis())]);
    await expectNoDuplicates(server, (relay) => () => {
      relay.resume();
      relay.strand();
      relay.sendNewTo(replacement);
      relay.hang();
      return { replacement };
    });
  });

  it.concurrent('when the table is dropped', async () => {
    const server = await own(startPostgres());
    await expectNoDuplicates(server, () => () => {
      const pool = new pg.Pool({ connectionString: server.url });
      return pool.query('DROP TABLE snowflake_nodes').finally(() => pool.end());
    });
  });

  it.concurrent.each([
    ['PostgreSQL', startPostgres, dumpPostgres],
    ['MariaDB', startMariadb, dumpMysql],
    ['MongoDB', startMongodb, dumpMongodb],
  ])('when a dump of %s is restored', async (_, start, dump) => {
    const server = await own(start());
    // MariaDB knows a table by the second in which it was created.
    await expectNoDuplicates(server, () => sleep(1000).then(() => dump(server.url)));
  });
});

describe('with maxDriftMs', () => {
  // A new replica waits for the fence to end, so the lease is short.
  it.concurrent.each(['postgres', 'redis'])(
    'no ID repeats through a failover of %s',
    async (name) => {
      const cluster = await own(startFailoverCluster(name));
      const options = { maxDriftMs: 1000, lease: { durationMs: 9000 } };
      const unfenced = service('unfenced', {
        ...options,
        lease: { durationMs: 60_000, fence: 'off' },
      });
      const both = [service('default', options), unfenced];
      for (const each of both) await each.establish(cluster.url);
      await cluster.addReplica();
      await until('the replica follows', () => cluster.replicaHas('nodes:0:unfenced'));

      cluster.cutOffReplica();
      const [old] = await Promise.all(both.map((each) => each.start(cluster.lateUrl)));
      cluster.holdClients();
      await cluster.failOver();
      cluster.admitClients();
      const [young] = await Promise.all(both.map((each) => each.start(cluster.url)));

      const { timestamp } = young.layout.decode(await young.nextIdAsync());
      expect(both[0].tally.duplicates).toBe(0);
      expect(timestamp).toBeGreaterThan(old.status().lease.ceiling);
      expect(timestamp).toBeLessThanOrEqual(Date.now() + 1000);
      expect(unfenced.tally.duplicates).toBeGreaterThan(0);
      cluster.admitLateClients();
    },
  );
});
