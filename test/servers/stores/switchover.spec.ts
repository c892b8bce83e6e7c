// In a switchover the old primary becomes a read-only replica, and keeps its open connections.
import { once } from 'node:events';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Redis } from 'ioredis';
import mysql from 'mysql2/promise';
import { createGenerator, mysqlStore, postgresStore, redisStore } from 'nestjs-snowflake-id/core';
import { createClient, createClientPool } from 'redis';
import redis4 from 'redis-4';
import { DETAILS } from '../../../lib/stores/node-store.js';
import { useCleanup } from '../../support/cleanup.js';
import { startHangingProxy } from '../../support/hanging-proxy.js';
import {
  startMariadb,
  startPostgres,
  startPostgresStandby,
  startRedis,
} from '../../support/servers.js';
import { until } from '../../support/until.js';
import { sqlClients, valuesIn } from './sql-clients.js';

const later = useCleanup();
const { pgPool, mysqlPool, dataSource } = sqlClients(later);
const own = async (starting) => later(await starting, (it) => it.stop());
const openFive = (client, sleep) => Promise.all([1, 2, 3, 4, 5].map(() => client.query(sleep)));

describe('MariaDB with binlog_format=STATEMENT, for a user whom read_only does not stop', () => {
  let primary, replica;
  const one = async ({ admin }, sql) => Object.values((await admin.query(sql))[0][0])[0];
  const position = (server) => one(server, 'SELECT @@gtid_binlog_pos');
  const caughtUp = async () => (await position(replica)) === (await position(primary));

  async function follow() {
    await replica.admin.query('SET GLOBAL read_only = 1');
    await replica.admin.query('SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos');
    await replica.admin.query(`CHANGE MASTER TO MASTER_HOST = '127.0.0.1',
      MASTER_PORT = ${primary.port}, MASTER_USER = 'root', MASTER_USE_GTID = slave_pos`);
    await replica.admin.query('START SLAVE');
  }

  async function switchOver(front) {
    await primary.admin.query('SET GLOBAL read_only = 1');
    await until('the replica has caught up', caughtUp);
    await replica.admin.query('STOP SLAVE');
    await replica.admin.query('SET GLOBAL read_only = 0');
    [primary, replica] = [replica, primary];
    front.sendNewTo(primary);
    await follow();
  }

  beforeAll(async () => {
    const flags = ['--log-bin=binlog', '--log-slave-updates', '--binlog-format=STATEMENT'];
    const start = async (id) => {
      const server = await startMariadb([...flags, `--server-id=${id}`, '--sql-mode=']);
      const admin = mysql.createPool(server.url);
      await admin.query('RESET MASTER');
      return { ...server, admin };
    };
    [primary, replica] = await Promise.all([start(1), start(2)]);
    await follow();
  });
  afterAll(() => Promise.all([primary, replica].map((it) => it.admin.end().finally(it.stop))));

  it('fails every kind of write on the replica and logs none, while replication passes', async () => {
    const [right, wrong] = [primary, replica].map(({ url }) => mysqlStore(mysqlPool(url)));
    const refused = (...write) =>
      expect(wrong.compareAndSet('s', ...write)).rejects.toThrow(/server is read-only/);
    await refused('without a table', null, 'v');
    await right.compareAndSet('s', 'k', null, 'first');
    await right.compareAndSet('s', 'k', 'first', 'second');
    await right.compareAndSet('s', 'k', 'second', 'second');
    await until('the replica has caught up', caughtUp);

    await refused('new', null, 'v');
    await refused('k', null, 'v');
    await refused('k', 'second', 'third');
    await refused('k', 'second', 'second');
    await refused('absent', 'first', 'second');
    expect(await caughtUp()).toBe(true);
    expect(await valuesIn(wrong, 's')).toEqual({ k: 'second' });
    expect(await valuesIn(wrong, '')).toHaveProperty('confirmed');
  });

  it('logs no write once read_only is set, however many are on their way', async () => {
    const store = mysqlStore(mysqlPool(primary.url));
    later(primary.admin, (admin) => admin.query('SET GLOBAL read_only = 0'));
    let written = 0;
    async function writeUntilRefused() {
      for (;;) await store.compareAndSet('race', `${written++}`, null, 'v');
    }
    for (let round = 1; round <= 5; round++) {
      await primary.admin.query('SET GLOBAL read_only = 0');
      const enough = written + 20;
      let stopped = 0;
      for (let i = 0; i < 6; i++) writeUntilRefused().catch(() => stopped++);
      await until('they are writing', () => written > enough);
      await primary.admin.query('SET GLOBAL read_only = 1');
      const last = await position(primary);
      await until('all are refused', () => stopped === 6);
      expect(await position(primary)).toBe(last);
    }
  });

  /** A pool whose connections pass each statement through `route`, as a proxy would. */
  function routed(route) {
    const connection = {
      query(options, done) {
        const [{ admin }, sql] = route(options.sql);
        admin.pool.query({ ...options, sql }, done);
      },
      release() {},
      destroy() {},
    };
    return { getConnection: (done) => done(null, connection), releaseConnection() {} };
  }

  it.each([
    ['each statement that starts with SELECT', /^(\/\*.*?\*\/ )?SELECT/],
    ['each statement without INSERT or UPDATE', /^(?!.*(INSERT|UPDATE))/s],
  ])('writes through a proxy that sends the replica %s', async (scope, isRead) => {
    const store = mysqlStore(routed((sql) => [isRead.test(sql) ? replica : primary, sql]));
    await store[DETAILS].checkPrimary();
    expect(await store.compareAndSet(scope, 'k', null, 'first')).toBe(true);
    expect(await store.compareAndSet(scope, 'k', 'first', 'second')).toBe(true);
    expect(await store.warnings()).toContainEqual(
      expect.stringMatching(/reads from a read-only server, so a failover can go unnoticed/),
    );
  });

  it('writes to a server that lacks the variables', async () => {
    const store = mysqlStore(
      routed((sql) => [
        primary,
        sql.replace(/@@(global|innodb)/g, '@@unknown_$1_').replaceAll('_.', '_'),
      ]),
    );
    await store[DETAILS].checkPrimary();
    expect(await store.compareAndSet('lacking', 'k', null, 'v')).toBe(true);
    expect(await store.warnings()).toEqual([expect.stringMatching(/Unknown system.*go unnoticed/)]);
  });

  it('repeats no ID, since each generator follows the switchover', async () => {
    const front = await own(startHangingProxy(primary));
    const pool = mysqlPool(front.url);
    const source = await dataSource({ type: 'mariadb', url: front.url });
    const start = async (namespace, how) => {
      const lease = { namespace, range: [5, 5], durationMs: 6000, maxSkewMs: 2000 };
      return later(await createGenerator({ ...how, lease, onEvent() {} }), (it) => it.close());
    };
    const ways = [
      { store: mysqlStore(pool) },
      { store: mysqlStore(source) },
      { storeUrl: front.url },
    ];
    const holders = await Promise.all(ways.map((how, i) => start(`${i}`, how)));
    for (const client of [pool, source]) await openFive(client, 'DO SLEEP(0.2)');

    await switchOver(front);
    // By then, a holder that still renewed on the old primary would look dead on the new one.
    const end = Date.now() + 9000;
    await until('more than a lease has passed', () => Date.now() > end);
    const records = mysqlStore(primary.admin);
    // The only node is taken, so a newcomer must not start.
    const newcomers = await Promise.all(
      ways.map((_, i) => start(`${i}`, { store: records }).catch(() => undefined)),
    );
    const issued = ways.map(() => []);
    // A newcomer that does start is behind a fence, and meets the holder's IDs when that ends.
    const fenceEnds = newcomers.map((ids) => ids?.layout.decode(ids.nextId()).timestamp ?? 0);
    await until('any fence has ended', () => Date.now() > Math.max(...fenceEnds) + 1000);
    for (let round = 0; round < 300; round++) {
      for (const [i, ids] of issued.entries()) {
        ids.push(...holders[i].nextIds(50), ...(newcomers[i]?.nextIds(50) ?? []));
      }
    }
    expect(issued.map((ids) => ids.length - new Set(ids).size)).toEqual([0, 0, 0]);
    expect(newcomers.map(Boolean)).toEqual([false, false, false]);
    await until('the old primary has only the writes of the new one', caughtUp);
  });
});

it('PostgreSQL leaves the connections of a pool that lead to a standby', async () => {
  const primary = await own(startPostgres());
  await postgresStore(pgPool(primary.url)).compareAndSet('s', 'k', null, 'v');
  const front = await own(startHangingProxy(await own(startPostgresStandby(primary.url))));
  const clients = [pgPool(front.url), await dataSource({ type: 'postgres', url: front.url })];
  const stores = clients.map((client) => postgresStore(client));
  await expect(stores[0][DETAILS].checkPrimary()).rejects.toThrow(/server is read-only/);
  await expect(stores[0].compareAndSet('s', 'k', 'v', 'v')).rejects.toThrow(/server is read-only/);
  expect(await stores[0].warnings()).toEqual([expect.stringMatching(/reads from a standby/)]);

  for (const client of clients) await openFive(client, 'SELECT pg_sleep(0.2)');
  front.sendNewTo(primary);
  for (const store of stores) expect(await store.compareAndSet('s', 'k', 'v', 'v')).toBe(true);
});

describe('Redis', () => {
  let primary, replica;
  beforeAll(async () => {
    primary = await startRedis();
    replica = await startRedis(['--replicaof', '127.0.0.1', `${primary.port}`]);
  });
  afterAll(() => Promise.all([primary.stop(), replica.stop()]));

  const ioredis = (url, options = {}) => later(new Redis(url, options), (it) => it.disconnect());
  async function connected(client) {
    await later(client, (it) => (it.destroy ? it.destroy() : it.disconnect())).connect();
    return client;
  }
  const heard = (client) => connected(client.on('error', () => {}));

  it.each([
    ['ioredis', ioredis],
    ['node-redis', (url) => heard(createClient({ url }))],
    ['a node-redis pool', (url) => heard(createClientPool({ url }))],
    ['node-redis 4', (url) => heard(redis4.createClient({ url }))],
    ['node-redis 4 in legacyMode', (url) => heard(redis4.createClient({ url, legacyMode: true }))],
  ])('makes %s reconnect when it reaches a replica', async (name, connect) => {
    const front = await own(startHangingProxy(replica));
    const store = redisStore(await connect(front.url));
    const write = () => store.compareAndSet('s', name, null, 'v');
    await expect(write()).rejects.toThrow(/is a replica/);
    front.sendNewTo(primary);
    expect(await until('it writes', () => write().catch(() => false))).toBe(true);
  });

  it('asks for no renewal after a reconnect that it caused itself, which would loop', async () => {
    const front = await own(startHangingProxy(replica));
    const client = ioredis(front.url);
    const store = redisStore(client);
    await client.ping();
    let renewals = 0;
    later(
      store[DETAILS].onReconnect(() => renewals++),
      (stop) => stop(),
    );
    front.sendNewTo(primary);
    await Promise.all([once(client, 'ready'), expect(store.read('s')).rejects.toThrow('replica')]);
    expect(renewals).toBe(0);
    await store.read('s');
    client.disconnect(true);
    await once(client, 'ready');
    expect(renewals).toBe(1);
  });

  it.each([
    ['ioredis that never retries', (url) => ioredis(url, { retryStrategy: () => null })],
    ['node-redis without an error listener', (url) => connected(createClient({ url }))],
    [
      'node-redis that never retries',
      (url) => heard(createClient({ url, socket: { reconnectStrategy: false } })),
    ],
  ])('leaves open the connection of %s', async (_, connect) => {
    const client = await connect(replica.url);
    await expect(redisStore(client).read('s')).rejects.toThrow(/is a replica/);
    expect(await client.ping()).toBe('PONG');
  });
});
