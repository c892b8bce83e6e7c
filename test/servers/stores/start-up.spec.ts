// Start-up against a real store that is away for a while.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from '@jest/globals';
import { MongoClient } from 'mongodb';
import { createGenerator, LeaseError, mongoStore } from 'nestjs-snowflake-id/core';
import pg from 'pg';
import { storeAway } from '../../../lib/stores/store-away.js';
import { useCleanup } from '../../support/cleanup.js';
import { startHangingProxy } from '../../support/hanging-proxy.js';
import { startMongodb } from '../../support/mongodb.js';
import { openStore } from '../../support/open-store.js';
import { freePort, startPgBouncer } from '../../support/servers.js';
import { until } from '../../support/until.js';
import {
  DRIVERS,
  failureOf,
  KINDS,
  loggedIn,
  onMysql,
  onPostgres,
  onRedis,
  sideBySide,
  useDrivers,
  useServers,
} from './address-servers.js';

const ALL = Object.keys(KINDS);
const NOT_MONGODB = ALL.filter((kind) => kind !== 'mongodb');

const later = useCleanup();
const servers = useServers();
const { open } = useDrivers(later);
const proxyTo = async (server) => later(await startHangingProxy(server), (it) => it.stop());

function start(options: object) {
  const events = [];
  const starting = createGenerator({ ...options, onEvent: ({ type }) => events.push(type) });
  void later(
    starting.catch(() => {}),
    async (started) => (await started)?.close(),
  );
  return {
    starting,
    events,
    waits: () => until('it waits', () => events.includes('store-waiting')),
    expectStarted: async () => expect((await starting).status().lease.state).toBe('held'),
  };
}

describe('start-up on an address', () => {
  it('outlasts a second in which connections are refused', () =>
    sideBySide(ALL, async (kind) => {
      const proxy = await proxyTo(servers[kind]);
      await proxy.stop();
      const { waits, expectStarted } = start({ storeUrl: proxy.url });
      await Promise.all([waits(), sleep(1000)]);
      await proxy.start();
      await expectStarted();
    }));

  it('waits for a database that needs 7 s to wake, and ends with one connection', () =>
    sideBySide(ALL, async (kind) => {
      const proxy = await proxyTo(servers[kind]);
      proxy.hang();
      const { waits, expectStarted } = start({ storeUrl: proxy.url });
      await Promise.all([waits(), sleep(7000)]);
      proxy.resume();
      await expectStarted();
      if (kind !== 'mongodb') await until('the others are closed', () => proxy.open() === 1);
    }));

  it.each([
    ['each attempt is answered only after 12 s', 12_000, 12_000],
    ['the first attempt is never answered', 3_600_000, 0],
  ])('succeeds with each driver when %s', (_, firstMs, laterMs) =>
    sideBySide(
      DRIVERS.filter(([, kind]) => kind !== 'mongodb'),
      async ([driver, kind]) => {
        const proxy = await proxyTo(servers[kind]);
        proxy.delayNew(firstMs);
        const { store } = open(driver, proxy.url);
        const { expectStarted } = start({ store, lease: { startTimeoutMs: 28_000 } });
        await until('it connects', proxy.accepted);
        proxy.delayNew(laterMs);
        await expectStarted();
        expect(proxy.accepted()).toBeGreaterThan(1);
        await until('the others are closed', () => proxy.open() === 1);
      },
    ),
  );

  it('waits for a pooler whose database is down', async () => {
    const proxy = await proxyTo(servers.postgres);
    const pooler = later(await startPgBouncer({ ...servers.postgres, ...proxy }), (it) =>
      it.stop(),
    );
    proxy.hang();
    const { waits, expectStarted } = start({ storeUrl: pooler.url });
    await waits();
    proxy.resume();
    await expectStarted();
  });

  it('waits for a server that is read-only during a switchover', () =>
    sideBySide(NOT_MONGODB, async (kind) => {
      const { url } = servers[kind];
      later(url, KINDS[kind].promote);
      await KINDS[kind].demote(url);
      const { waits, expectStarted } = start({ storeUrl: url });
      await waits();
      await KINDS[kind].promote(url);
      await expectStarted();
    }));

  it('waits for a server that has no connection to spare', async () => {
    const limits = {
      postgres: (url, n) =>
        onPostgres(
          url,
          `ALTER ROLE app NOSUPERUSER CONNECTION LIMIT ${n}`,
          'GRANT ALL ON ALL TABLES IN SCHEMA public TO app',
          'GRANT ALL ON SCHEMA public TO app',
        ),
      mysql: (url, n) => onMysql(url, `ALTER USER app WITH MAX_USER_CONNECTIONS ${n}`),
    };
    await sideBySide(Object.keys(limits), async (kind) => {
      const { url } = servers[kind];
      await limits[kind](url, 1);
      later(url, () => limits[kind](url, 100));
      const rival = open(kind === 'mysql' ? 'mysql2' : 'pg', loggedIn(url));
      await rival.store.read('scope');
      const { waits, expectStarted } = start({ storeUrl: loggedIn(url) });
      await waits();
      await rival.close();
      await expectStarted();
    });
  });

  it('waits for a Redis that has too few replicas to take a write', async () => {
    const need = (n: string) =>
      onRedis(servers.redis.url, 'CONFIG', 'SET', 'min-replicas-to-write', n);
    later('0', need);
    await need('1');
    const { waits, expectStarted } = start({ storeUrl: servers.redis.url });
    await waits();
    await need('0');
    await expectStarted();
  });

  it('waits for a member of a MongoDB replica set that has no role yet', async () => {
    const member = later(await startMongodb(['--replSet', 'new']), (it) => it.stop());
    const storeUrl = `${member.url}?directConnection=true`;
    const { waits, expectStarted } = start({ storeUrl, lease: { startTimeoutMs: 90_000 } });
    await waits();
    const admin = later(new MongoClient(storeUrl), (it) => it.close()).db('admin');
    const members = [{ _id: 0, host: `127.0.0.1:${member.port}` }];
    await admin.command({ replSetInitiate: { _id: 'new', members } });
    await expectStarted();
  });

  it('gives up after startTimeoutMs, with the reason', () =>
    sideBySide(ALL, async (kind) => {
      const { url, port } = servers[kind];
      const storeUrl = url.replace(`:${port}`, `:${await freePort()}`);
      const error = await failureOf(start({ storeUrl, lease: { startTimeoutMs: 5000 } }).starting);
      expect(error).toBeInstanceOf(LeaseError);
      expect(error.message).toMatch(/ECONNREFUSED/);
    }));

  it('does not wait after a wrong password', () =>
    sideBySide(ALL, async (kind) => {
      const { starting, events } = start({ storeUrl: loggedIn(servers[kind].url, 'wrong') });
      await expect(starting).rejects.toThrow(KINDS[kind].refusal);
      expect(events).not.toContain('store-waiting');
    }));

  it('does not wait after a wrong database, whatever its name', async () => {
    const addresses = [
      [servers.postgres.url.replace(/postgres$/, 'readonly'), /does not exist/],
      [servers.mysql.url.replace(/app$/, 'ECONNREFUSED'), /Unknown database/],
      [`${servers.redis.url}/99`, /out of range/],
    ] as const;
    await sideBySide(addresses, async ([storeUrl, reason]) => {
      const { starting, events } = start({ storeUrl });
      await expect(starting).rejects.toThrow(reason);
      expect(events).not.toContain('store-waiting');
    });
  });
});

describe("start-up with the application's own client", () => {
  it('does not wait after a wrong password', () =>
    sideBySide(['postgres', 'mysql'], async (kind) => {
      const { store } = later(await openStore(loggedIn(servers[kind].url, 'wrong')), (it) =>
        it.close(),
      );
      const { starting, events } = start({ store, lease: { startTimeoutMs: 60_000 } });
      await expect(starting).rejects.toThrow(KINDS[kind].refusal);
      expect(events).not.toContain('store-waiting');
    }));

  it('outlasts refused connections, if startTimeoutMs is set', () =>
    sideBySide(['postgres', 'mysql', 'mongodb'], async (kind) => {
      const proxy = await proxyTo(servers[kind]);
      await proxy.stop();
      const store =
        kind === 'mongodb'
          ? mongoStore(later(await connectedThenCut(proxy), (it) => it.close()))
          : later(await openStore(proxy.url), (it) => it.close()).store;
      const { waits, expectStarted } = start({ store, lease: { startTimeoutMs: 60_000 } });
      await waits();
      await proxy.start();
      await expectStarted();
    }));

  async function connectedThenCut(proxy) {
    await proxy.start();
    const client = await new MongoClient(proxy.url, { serverSelectionTimeoutMS: 1500 }).connect();
    await proxy.stop();
    return client;
  }
});

describe('storeAway, with what real servers and drivers throw', () => {
  it('takes a connection that is closed before the login for away, with each driver', () =>
    sideBySide(DRIVERS, async ([driver, kind]) => {
      const proxy = await proxyTo(servers[kind]);
      proxy.sendNewTo({ port: await freePort() });
      expect(storeAway(await failureOf(open(driver, proxy.url).store.read('scope')))).toEqual({});
    }));

  it('takes a Unix socket that is not there yet for away', async () => {
    const { store } = open(
      'pg',
      'postgres://postgres@/postgres?host=/tmp/snowflake-no-such-folder',
    );
    expect(storeAway(await failureOf(store.read('scope')))).toEqual({});
  });

  it('takes a PostgreSQL that ends the session for away', async () => {
    const client = later(new pg.Client(servers.postgres.url), (it) => it.end());
    await client.on('error', () => {}).connect();
    const error = await failureOf(client.query('SELECT pg_terminate_backend(pg_backend_pid())'));
    expect(storeAway(error)).toEqual({});
  });

  it('takes a Redis that is loading its data for away', async () => {
    const fill = "for i = 1, 400 do redis.call('SET', i, string.rep(i, 100)) end";
    const slow = later(
      await KINDS.redis.start([
        '--key-load-delay',
        '5000',
        '--loading-process-events-interval-bytes',
        '1024',
        '--appendonly',
        'no',
      ]),
      (it) => it.stop(),
    );
    await onRedis(slow.url, 'EVAL', fill, '0');
    await onRedis(slow.url, 'SAVE');
    const restarted = slow.restart();
    const loading = await until('it answers that it is loading', async () => {
      const error = await failureOf(open('redis', slow.url).store.read('scope'));
      return error.message.includes('LOADING') && error;
    });
    expect(storeAway(loading)).toEqual({});
    await restarted;
  });
});
