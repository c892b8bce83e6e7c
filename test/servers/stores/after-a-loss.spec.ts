// What counters, exclusions, fences and messages do when a real server loses writes or goes away.
import { afterAll, describe, expect, it } from '@jest/globals';
import { Redis } from 'ioredis';
import { createGenerator, defineLayout, redisStore } from 'nestjs-snowflake-id/core';
import pg from 'pg';
import { createClient } from 'redis';
import { healthOf } from '../../../lib/generator/health.js';
import { cli, output } from '../../unit/cli/command-line.js';
import { startFailoverCluster } from '../../support/failover-cluster.js';
import { startHangingProxy } from '../../support/hanging-proxy.js';
import '../../support/load-server-code.js';
import { startPostgres, startRedis } from '../../support/servers.js';
import { until } from '../../support/until.js';

// The cases run side by side, because most of them wait for a renewal.
const [clients, servers] = [[], []];
afterAll(async () => {
  await Promise.all(clients.map((close) => close()));
  await Promise.all(servers.map((server) => server.stop()));
});

async function own(starting) {
  servers.push(await starting);
  return starting;
}

function connect({ url }) {
  const client = new Redis(url).on('error', () => {});
  clients.push(() => client.disconnect());
  return client;
}

async function start({ url }, options = {}) {
  const events = [];
  const ids = await createGenerator({
    storeUrl: url,
    onEvent: (event) => events.push(event),
    ...options,
  });
  clients.push(() => ids.close());
  const said = (type) => events.filter((event) => event.type === type).map((it) => it.message);
  return { ids, said };
}

const SHORT_LEASE = { durationMs: 3000 };
const ceilingOf = ({ ids }) => ids.status().lease.ceiling;

describe('a layout without a timestamp', () => {
  const counter = (bits) => ({
    node: 1,
    layout: defineLayout({
      fields: [
        { name: 'node', bits: 4 },
        { name: 'sequence', bits },
      ],
    }),
  });

  /** Returns the last ID of a block that the new primary knows nothing of. */
  async function loseBlock(cluster, options) {
    await (await start(cluster, options)).ids.close();
    await cluster.addReplica();
    await until('the replica follows', () => cluster.replicaHas('nodes:0:default'));
    cluster.cutOffReplica();
    const { ids } = await start(cluster, options);
    const last = ids.nextIds(100).at(-1);
    await ids.close();
    await cluster.failOver();
    cluster.admitClients();
    return last;
  }

  it.concurrent.each(['postgres', 'redis'])(
    'goes on above the blocks that a failover of %s has lost',
    async (name) => {
      const cluster = await own(startFailoverCluster(name));
      const last = await loseBlock(cluster, counter(48));
      const { ids } = await start(cluster, counter(48));
      expect(ids.nextBigInt()).toBeGreaterThan(BigInt(last));
    },
  );

  it.concurrent('waits for the operator if its sequence is too narrow for that', async () => {
    const cluster = await own(startFailoverCluster('redis'));
    const options = counter(32);
    const { ids, said } = await start(cluster, options);
    await ids.close();
    expect(said('config-warning')).toEqual([
      expect.stringContaining('even after a harmless restart'),
    ]);
    const last = await loseBlock(cluster, options);
    await expect(start(cluster, options)).rejects.toThrow('fence --above N');

    const env = { SNOWFLAKE_STORE_URL: cluster.url, SNOWFLAKE_LAYOUT: 'node:4,sequence:32' };
    await output(`fence --above ${options.layout.decode(last).sequence}`, { env });
    expect((await start(cluster, options)).ids.nextBigInt()).toBe(BigInt(last) + 1n);
  });

  it.concurrent('does not count from 1 again after a wipe', async () => {
    const server = await own(startRedis());
    await (await start(server, counter(48))).ids.close();
    await connect(server).flushall();
    const deployed = { ...counter(48), lease: { fence: 'strict' } };
    await expect(start(server, deployed)).rejects.toThrow('new or wiped');
  });
});

describe('an exclusion', () => {
  const settings = ({ url }) => ({
    env: { SNOWFLAKE_STORE_URL: url, SNOWFLAKE_LEASE_MS: '3000', SNOWFLAKE_FENCE: 'on' },
  });
  const EXCLUDED = 'Node 7 is excluded for "java"';

  it.concurrent('is written back by a running replica after a wipe', async () => {
    const server = await own(startRedis());
    await output('nodes exclude 7 --for java', settings(server));
    const replica = await start(server, { node: 1, lease: SHORT_LEASE });
    await connect(server).flushall();
    await until('it says so', () => /written back/.test(replica.said('store-unsafe').join()));
    await expect(start(server, { node: 7 })).rejects.toThrow(EXCLUDED);
  });

  it.concurrent('is written back over old rows that are put into the same table', async () => {
    const server = await own(startPostgres());
    const pool = new pg.Pool({ connectionString: server.url });
    clients.push(() => pool.end());
    const holder = await start(server, { node: 7, lease: SHORT_LEASE });
    await pool.query('CREATE TABLE backup AS SELECT * FROM snowflake_nodes');
    await holder.ids.close();
    const isExcluded = async () =>
      (await cli('nodes exclude 7 --for java', settings(server))).status === 0;
    await until('the node is excluded', isExcluded);
    const replica = await start(server, { node: 1, lease: SHORT_LEASE });
    await pool.query('DELETE FROM snowflake_nodes; INSERT INTO snowflake_nodes TABLE backup');
    await until('it says so', () =>
      /exclusion of node 7/.test(replica.said('store-unsafe').join()),
    );
    await expect(start(server, { node: 7 })).rejects.toThrow(EXCLUDED);
  });

  it.concurrent("is ready only when a clock that is behind has passed the node's IDs", async () => {
    const server = await own(startRedis());
    const replica = await start(server, { node: 7 });
    const last = replica.ids.layout.timestampOf(replica.ids.nextId());
    await replica.ids.close();
    const env = { SNOWFLAKE_STORE_URL: server.url };
    const isExcluded = async () => (await cli('nodes exclude 7 --for java', { env })).status === 0;
    await until('the node is excluded', isExcluded);
    expect(Date.now() - 10_000).toBeGreaterThan(last);
  });

  it.concurrent('is made again if a wipe takes it before the command has checked', async () => {
    const server = await own(startPostgres());
    await (await start(server, { node: 1, lease: SHORT_LEASE })).ids.close();
    const pool = new pg.Pool({ connectionString: server.url });
    clients.push(() => pool.end());
    await pool.query(`CREATE SEQUENCE wipes;
      CREATE FUNCTION wipe_once() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF nextval('wipes') = 1 THEN DELETE FROM snowflake_nodes; END IF;
        RETURN NULL;
      END $$;
      CREATE TRIGGER wipe AFTER INSERT ON snowflake_nodes
        FOR EACH ROW WHEN (NEW.name = '7') EXECUTE FUNCTION wipe_once()`);
    await output('nodes exclude 7 --for java', settings(server));
    expect((await pool.query('SELECT is_called FROM wipes')).rows).toEqual([{ is_called: true }]);
    await expect(start(server, { node: 7 })).rejects.toThrow(EXCLUDED);
  });

  it.concurrent('can be put back at once after a mistaken "nodes include"', async () => {
    const server = await own(startRedis());
    const env = { SNOWFLAKE_STORE_URL: server.url, SNOWFLAKE_FENCE: 'on' };
    await output('nodes exclude 7 --for java', { env });
    await output('nodes include 7', { env });
    await output('nodes exclude 7 --for java', { env });
    await expect(start(server, { node: 7 })).rejects.toThrow(EXCLUDED);
  });
});

describe('fences', () => {
  const WAYS = {
    address: ({ url }) => ({ storeUrl: url }),
    ioredis: (server) => ({ store: redisStore(connect(server)) }),
    async 'node-redis'({ url }) {
      const client = await createClient({ url })
        .on('error', () => {})
        .connect();
      clients.push(() => client.destroy());
      return { store: redisStore(client) };
    },
  };

  it.concurrent.each(Object.keys(WAYS))(
    'leave a replica on %s its true timestamps, though another fences each of three restarts',
    async (way) => {
      const server = await own(startRedis(['--appendonly', 'yes', '--appendfsync', 'always']));
      const other = await start(server);
      // No renewal is due while the test runs, so the replica must notice each restart by itself.
      const options = { ...(await WAYS[way](server)), lease: { durationMs: 600_000 } };
      const fleet = [await start({}, options), await start({}, { ...options, maxDriftMs: 1000 })];
      for (let restarts = 1; restarts <= 3; restarts++) {
        const ceilings = fleet.map(ceilingOf);
        await server.restart();
        await until('all know', () =>
          [other, ...fleet].every(({ ids }) => ids.metrics().losses === restarts),
        );
        await until('both have renewed', () => fleet.every((it, i) => ceilingOf(it) > ceilings[i]));
      }
      for (const { ids, said } of fleet) {
        expect(said('lease-lost')).toEqual([]);
        expect(ids.layout.timestampOf(ids.nextId())).toBeLessThanOrEqual(Date.now());
      }
    },
  );

  it.concurrent('are looked for with one listener on a client, and not after close()', async () => {
    const client = connect(await own(startRedis()));
    const fleet = [];
    for (let i = 0; i < 12; i++) fleet.push(await start({}, { store: redisStore(client) }));
    expect(client.listenerCount('ready')).toBe(1);
    await Promise.all(fleet.map(({ ids }) => ids.close()));
    expect(client.listenerCount('ready')).toBe(0);
  });

  it.concurrent('do not pile up past four leases', async () => {
    const server = await own(startRedis());
    const env = { SNOWFLAKE_STORE_URL: server.url, SNOWFLAKE_LEASE_MS: '600000' };
    for (let runs = 0; runs < 6; runs++) await output('fence', { env });
    expect(await cli('fence', { env })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('more than four leases ahead'),
    });
    const { ids } = await start(server);
    expect(ids.layout.timestampOf(ids.nextId())).toBeLessThanOrEqual(Date.now() + 4 * 600_000);
  });

  it.concurrent('do not pile up either if replicas read different histories', async () => {
    const server = await own(startRedis());
    const client = connect(server);
    const fleet = [];
    for (const history of ['one primary', 'another primary']) {
      const store = redisStore(client);
      const read = store.read.bind(store);
      store.read = async (...args) => ({ ...(await read(...args)), history });
      fleet.push(await start({}, { store, lease: SHORT_LEASE }));
    }
    await until('one says why it takes no more time', () =>
      fleet.some(({ said }) => /more than four leases ahead/.test(said('lease-lost').join())),
    );
    const fenceEnd = Number((await client.hget('snowflake:pins:default', 'fence:0')).split(' ')[3]);
    expect(fenceEnd).toBeLessThanOrEqual(Date.now() + 4 * SHORT_LEASE.durationMs);
  });

  it.concurrent('make a new replica say that its timestamps are ahead', async () => {
    const server = await own(startRedis(['--appendonly', 'yes', '--appendfsync', 'always']));
    await (await start(server)).ids.close();
    await server.restart('SIGKILL');
    const { ids, said } = await start(server);
    await until('it warns', () => ids.nextId() && said('timestamps-off').length > 0);
    expect(said('timestamps-off')).toEqual([expect.stringContaining('ahead of the clock')]);
    expect(healthOf(ids).details.driftMs).toBeGreaterThan(30_000);
  });

  it.concurrent("leave a new replica's rows in a range whose end is open", async () => {
    const server = await own(startPostgres());
    await (await start(server)).ids.close();
    await server.restart('SIGKILL');
    const { ids, said } = await start(server);
    const pool = new pg.Pool({ connectionString: server.url });
    clients.push(() => pool.end());
    await pool.query('CREATE TABLE orders AS SELECT $1::bigint AS id', [ids.nextId()]);
    const rowsIn = async ({ gte, lt }) =>
      (await pool.query('SELECT FROM orders WHERE id >= $1 AND id < $2', [gte, lt])).rowCount;

    const weekAgo = Date.now() - 7 * 86_400_000;
    expect(await rowsIn(ids.layout.range(weekAgo, Date.now()))).toBe(0);
    expect(await rowsIn(ids.layout.range(weekAgo))).toBe(1);
    expect(said('store-fenced')).toEqual([expect.not.stringContaining('do nothing')]);
  });

  it.concurrent('need --force for a lease that looks mistyped', async () => {
    const server = await own(startRedis());
    const env = { SNOWFLAKE_STORE_URL: server.url, SNOWFLAKE_LEASE_MS: '60000000' };
    expect((await cli('fence', { env })).stderr).toContain('--force');
    expect(await connect(server).hget('snowflake:pins:default', 'fence:0')).toBeNull();
    expect(await output('fence --force', { env })).toContain('a lease of 60000000 ms');
  });
});

describe('a replica that is cut off', () => {
  it.concurrent('counts a loss that a newcomer has hidden, and does not call it safe', async () => {
    const server = await own(startRedis(['--appendonly', 'no']));
    const relay = await own(startHangingProxy(server));
    const options = { lease: { ...SHORT_LEASE, range: [5, 5], fence: 'on' } };
    const old = await start(relay, options);
    relay.hang();
    await server.restart();
    await start(server, options);
    await until('its lease has ended', () => Date.now() > ceilingOf(old));
    relay.pointAt(server);

    await until('it knows', () => old.said('lease-lost').length > 0);
    expect(old.said('lease-lost')[0]).toContain('IDs may have repeated');
    expect(old.ids.metrics().losses).toBe(1);
  });

  it.concurrent('says when its timestamps fall behind, and when they are true again', async () => {
    const relay = await own(startHangingProxy(await own(startRedis())));
    const { ids, said } = await start(relay, { lease: SHORT_LEASE });
    relay.hang();
    await until('it warns', () => ids.nextId() && said('timestamps-off').length > 0);
    expect(ids.status().driftMs).toBeLessThan(-1000);
    expect(said('timestamps-off')).toEqual([expect.stringContaining('behind the clock')]);
    const { state, details } = healthOf(ids);
    expect([state, details.driftMs < -1000, details.reserve > 0]).toEqual(['degraded', true, true]);
    expect(JSON.stringify(details)).not.toContain(ids.status().lease.holder);
    relay.resume();
    await until('it has recovered', () => said('timestamps-recovered').length > 0);
  });
});

it.concurrent('a start reads few records, though half of the nodes are in use', async () => {
  const client = connect(await own(startRedis()));
  const held = `v1 ${Date.now() + 600_000} 0f other:1`;
  const records = Array.from({ length: 512 }, (_, i) => [2 * i, held]);
  await client.hset('snowflake:nodes:0:default', Object.fromEntries(records));
  const store = redisStore(client);
  const read = store.read.bind(store);
  let recordsRead = 0;
  store.read = async (...args) => {
    const result = await read(...args);
    recordsRead += Object.keys(result.values).length;
    return result;
  };
  const { ids } = await start({}, { store });
  await ids.close();
  expect(ids.status().node % 2).toBe(1);
  expect(recordsRead).toBeGreaterThan(0);
  expect(recordsRead).toBeLessThan(100);
});
