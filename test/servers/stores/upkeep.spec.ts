// What a store by address does for its connection while a generator runs, with each driver.
// Rates are checked against the time that really passed, so a slow machine only makes them easier.
import { execFile } from 'node:child_process';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect, promisify } from 'node:util';
import { describe, expect, it, jest } from '@jest/globals';
import pg from 'pg';
import { DETAILS } from '../../../lib/stores/node-store.js';
import { useCleanup } from '../../support/cleanup.js';
import { startHangingProxy } from '../../support/hanging-proxy.js';
import { freePort } from '../../support/servers.js';
import { until } from '../../support/until.js';
import {
  DRIVERS,
  failureOf,
  KINDS,
  loggedIn,
  onPostgres,
  onRedis,
  PASSWORD,
  sideBySide,
  useDrivers,
  useServers,
} from './address-servers.js';

const NEVER_MS = 3_600_000;
const KEPT_UP = ['postgres', 'mysql', 'redis'];

const later = useCleanup();
const servers = useServers(KEPT_UP);
const { projects, open } = useDrivers(later);
const drivers = DRIVERS.filter(([, kind]) => kind !== 'mongodb');
const proxyTo = async (kind) => later(await startHangingProxy(servers[kind]), (it) => it.stop());

/** A store that has connected through a proxy of its own, and is kept up from then on. */
async function keptUp(driver: string, kind: string, maxAgeMs: number) {
  const proxy = await proxyTo(kind);
  const opened = open(driver, loggedIn(proxy.url));
  const seen = { reconnects: 0, warnings: [] };
  await opened.store.read('scope');
  opened.keepUp({
    maxAgeMs,
    onReconnect: () => seen.reconnects++,
    onWarning: (message) => seen.warnings.push(message),
  });
  return { kind, proxy, opened, store: opened.store, seen };
}

const allKeptUp = (maxAgeMs: number) =>
  Promise.all(drivers.map(([driver, kind]) => keptUp(driver, kind, maxAgeMs)));

const FAULTS = {
  'a refused login': {
    cause: (kind) => KINDS[kind].setPassword(servers[kind].url, 'rotated'),
    mend: (kind) => KINDS[kind].setPassword(servers[kind].url, PASSWORD),
    reason: (kind) => KINDS[kind].refusal,
  },
  'a read-only server': {
    cause: (kind) => KINDS[kind].demote(servers[kind].url),
    mend: (kind) => KINDS[kind].promote(servers[kind].url),
    reason: () => /read.?only|replica/i,
  },
};

describe('a connection that is kept up', () => {
  it('is restored when it closes while idle, with at most two attempts a second', () =>
    sideBySide(drivers, async ([driver, kind]) => {
      const { proxy, seen } = await keptUp(driver, kind, NEVER_MS);
      const start = performance.now();
      proxy.pointAt({ port: await freePort() });
      await until('it has tried four times', () => proxy.accepted() >= 5);
      expect(performance.now() - start).toBeGreaterThan(1400);
      expect(seen.reconnects).toBe(0);
      proxy.sendNewTo(servers[kind]);
      await until('it has reconnected', () => seen.reconnects);
      await sleep(1100);
      expect([seen, proxy.open()]).toEqual([{ reconnects: 1, warnings: [] }, 1]);
    }));

  it('is restored beside an attempt that stays silent, which is then closed', () =>
    sideBySide(drivers, async ([driver, kind]) => {
      const { proxy, seen } = await keptUp(driver, kind, NEVER_MS);
      proxy.delayNew(NEVER_MS);
      proxy.pointAt(servers[kind]);
      await until('two attempts wait', () => proxy.accepted() >= 3 && proxy.open() >= 2);
      proxy.delayNew(0);
      await until('only the winner is open', () => seen.reconnects && proxy.open() === 1);
      expect(seen).toEqual({ reconnects: 1, warnings: [] });
    }));

  it('is replaced at most once a second, however short the lease, and no call fails', () =>
    sideBySide(drivers, async ([driver, kind]) => {
      const start = performance.now();
      const { proxy, store, seen } = await keptUp(driver, kind, 5);
      await store.compareAndSet('counter', driver, null, '0');
      for (let i = 0; proxy.accepted() < 4; i++) {
        expect(await store.compareAndSet('counter', driver, `${i}`, `${i + 1}`)).toBe(true);
        expect(performance.now() - start).toBeLessThan(60_000);
        await sleep(5);
      }
      expect(performance.now() - start).toBeGreaterThan(2900);
      await until('the old ones are closed', () => proxy.open() === 1);
      expect(seen).toEqual({ reconnects: 0, warnings: [] });
    }));

  it('lets a call in flight finish after it has been replaced', async () => {
    const { url } = servers.postgres;
    const { proxy, store } = await keptUp('pg', 'postgres', 1000);
    await store.compareAndSet('slow', 'key', null, 'a');
    const rival = later(new pg.Client(url), (it) => it.end());
    await rival.connect();
    await rival.query("BEGIN; SELECT 1 FROM snowflake_nodes WHERE scope = 'slow' FOR UPDATE");
    const writing = store.compareAndSet('slow', 'key', 'a', 'b');
    const accepted = proxy.accepted();
    await until('it has been replaced', () => proxy.accepted() >= accepted + 2);
    expect((await store.read('slow')).values).toEqual({ key: 'a' });
    await rival.query('COMMIT');
    expect(await writing).toBe(true);
    await until('the old one is closed', () => proxy.open() === 1);
  });

  it('keeps to the table that it started with, when new connections lead to another', async () => {
    const { url } = servers.postgres;
    const { proxy, store } = await keptUp('pg', 'postgres', 1000);
    await store.compareAndSet('place', 'key', null, 'kept');
    await onPostgres(url, 'CREATE SCHEMA other', 'ALTER ROLE app SET search_path = other');
    later(url, () => onPostgres(url, 'ALTER ROLE app RESET search_path'));
    const accepted = proxy.accepted();
    await until('it has been replaced', () => proxy.accepted() >= accepted + 2);
    expect((await store.read('place')).values).toEqual({ key: 'kept' });
  });

  it('is restored for a Redis user who may use only the keys of one namespace', async () => {
    await onRedis(
      servers.redis.url,
      'ACL',
      'SETUSER',
      'narrow',
      'on',
      '>secret',
      '~*:orders',
      '+@all',
    );
    const proxy = await proxyTo('redis');
    const opened = open('ioredis', loggedIn(proxy.url, 'secret', 'narrow'));
    await opened.store.read('pins:orders');
    const onReconnect = jest.fn();
    opened.keepUp({ maxAgeMs: NEVER_MS, onReconnect, onWarning() {} });
    proxy.pointAt(servers.redis);
    await until('it has reconnected', () => onReconnect.mock.calls.length);
    expect((await opened.store.read('pins:orders')).values).toEqual({});
  });

  it('says goodbye to the server when it is replaced', async () => {
    const { url } = servers.postgres;
    const abandoned = () => onPostgres(url, 'SELECT sum(sessions_abandoned) FROM pg_stat_database');
    const { proxy } = await keptUp('pg', 'postgres', 1000);
    await until('it has been replaced', () => proxy.accepted() >= 2);
    const before = await abandoned();
    await until('it has been replaced again', () => proxy.accepted() >= 4);
    expect(await abandoned()).toEqual(before);
  });

  it('lets the process end while its replacement is silent', () =>
    sideBySide(drivers, async ([driver, kind]) => {
      const proxy = await proxyTo(kind);
      const script = `
        const { openStore } = require(${JSON.stringify(resolve('dist/cjs/connect/open-store.js'))});
        openStore(process.env.URL).then(async ({ store, keepUp }) => {
          await store.read('scope');
          console.log('connected');
          process.stdin.once('data', () => keepUp({ maxAgeMs: 1000 }));
        });`;
      const options = { cwd: join(projects, driver), env: { URL: proxy.url }, timeout: 60_000 };
      const running = promisify(execFile)(process.execPath, ['--eval', script], options);
      await new Promise((done) => running.child.stdout.once('data', done));
      proxy.delayNew(NEVER_MS);
      running.child.stdin.write('go');
      await until('a replacement waits', () => proxy.open() === 2);
      running.child.stdin.end();
      await running;
      // A process that had stayed until the attempt ran out of time would have made another.
      expect(proxy.accepted()).toBe(2);
    }));

  it('stops for good when the store is closed', () =>
    sideBySide(drivers, async ([driver, kind]) => {
      const { proxy, opened } = await keptUp(driver, kind, 1000);
      proxy.delayNew(NEVER_MS);
      await until('a replacement waits', () => proxy.open() === 2);
      await opened.close();
      await until('both are closed', () => proxy.open() === 0);
      const accepted = proxy.accepted();
      await sleep(1500);
      expect(proxy.accepted()).toBe(accepted);
    }));
});

describe.each(Object.keys(FAULTS))('with %s, a connection that is kept up', (fault) => {
  const { cause, mend, reason } = FAULTS[fault];
  const causeFault = () => {
    later(fault, () => sideBySide(KEPT_UP, mend));
    return sideBySide(KEPT_UP, cause);
  };

  it('stays in use, and warns once that it cannot be replaced', async () => {
    const all = await allKeptUp(1000);
    await causeFault();
    await sideBySide(all, async ({ kind, proxy, seen }) => {
      await until('it warns', () => seen.warnings.length);
      const accepted = proxy.accepted();
      await until('it has tried again', () => proxy.accepted() >= accepted + 2);
      expect(seen).toEqual({ reconnects: 0, warnings: [expect.stringMatching(reason(kind))] });
      expect(seen.warnings[0]).not.toContain('hunter2');
      await until('the old one alone is open', () => proxy.open() === 1);
    });
  });

  it('tries once after it has closed, and then waits for a call', async () => {
    const all = await allKeptUp(NEVER_MS);
    await causeFault();
    await sideBySide(all, async ({ kind, proxy, seen }) => {
      proxy.pointAt(servers[kind]);
      await until('it has tried', () => proxy.accepted() >= 2 && proxy.open() === 0);
      const accepted = proxy.accepted();
      await sleep(1500);
      expect([proxy.accepted(), seen.reconnects]).toEqual([accepted, 0]);
    });
    await sideBySide(KEPT_UP, mend);
    await sideBySide(all, ({ store }) =>
      until('a call works', () => store.read('scope').catch(() => false)),
    );
  });
});

describe('the details of a store by address', () => {
  it('are those of its server, and their errors show no password', () =>
    sideBySide(drivers, async ([driver, kind]) => {
      const { url, port } = servers[kind];
      const details = open(driver, loggedIn(url)).store[DETAILS];
      expect(await details.location()).toContain(`127.0.0.1:${port}`);
      await details.checkPrimary();
      await details.checkAccess();
      const refused = open(driver, loggedIn(url, 'hunter2', 'hunter2')).store[DETAILS];
      const error = await failureOf(refused.checkAccess());
      expect(error.message).toMatch(/refused the login/);
      expect(inspect(error, { depth: null, showHidden: true })).not.toContain('hunter2');
    }));
});
