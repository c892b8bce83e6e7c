import { execFile } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { join, resolve } from 'node:path';
import { inspect, promisify } from 'node:util';
import { describe, expect, it, jest } from '@jest/globals';
import { MongoClient } from 'mongodb';
import mysql from 'mysql2/promise';
import { createGenerator, mongoStore, SnowflakeConfigError } from 'nestjs-snowflake-id/core';
import pg from 'pg';
import { useCleanup } from '../../support/cleanup.js';
import { startHangingProxy } from '../../support/hanging-proxy.js';
import { startMongodb } from '../../support/mongodb.js';
import { openStore as openOwnClient } from '../../support/open-store.js';
import { freePort } from '../../support/servers.js';
import { until } from '../../support/until.js';
import {
  DRIVERS,
  failureOf,
  KINDS,
  loggedIn,
  onMysql,
  onPostgres,
  onRedis,
  PASSWORD,
  useDrivers,
  useServers,
} from './address-servers.js';

const later = useCleanup();
const servers = useServers();
const { projects, open } = useDrivers(later);

describe.each(DRIVERS)('an address, with %s', (driver, kind) => {
  it("finds the records of the matching store, through an ORM's URL, and prints nothing", async () => {
    const { url } = servers[kind];
    const printed = later(jest.spyOn(console, 'error'), (spy) => spy.mockRestore());
    const matching =
      kind === 'mongodb'
        ? mongoStore(later(new MongoClient(url), (it) => it.close()))
        : later(await openOwnClient(url), (it) => it.close()).store;
    const opened = open(driver, url + KINDS[kind].ormQuery);
    await matching.compareAndSet(driver, 'key', null, 'theirs');
    expect(await opened.store.compareAndSet(driver, 'key', 'theirs', 'ours')).toBe(true);
    expect((await matching.read(driver)).values).toEqual({ key: 'ours' });
    expect([opened.kind, printed.mock.calls]).toEqual([kind, []]);
  });

  it('logs in with an odd password, as typed or percent-encoded', async () => {
    for (const password of [PASSWORD, encodeURIComponent(PASSWORD)]) {
      const { store } = open(driver, loggedIn(servers[kind].url, password));
      expect((await store.read('login')).values).toEqual({});
    }
  });

  it('gives the reason for a refused login, and the password nowhere', async () => {
    const { store } = open(driver, loggedIn(servers[kind].url, `wrong${PASSWORD}`));
    const error = await failureOf(createGenerator({ store }));
    expect(error.message).toMatch(KINDS[kind].refusal);
    // Servers repeat the user's name, so here it is the password too.
    const twice = open(driver, loggedIn(servers[kind].url, 'hunter2', 'hunter2'));
    const errors = [error, await failureOf(createGenerator({ store: twice.store }))];
    expect(inspect(errors, { depth: null, showHidden: true })).not.toContain('hunter2');
  });

  it('makes no call once it is closed', async () => {
    const opened = open(driver, servers[kind].url);
    await opened.store.read('scope');
    await opened.close();
    await expect(opened.store.read('scope')).rejects.toThrow(/has been closed/);
  });

  it(`lets the process end ${kind === 'mongodb' ? 'once closed' : 'while it is open'}`, async () => {
    const script = `
      const { createGenerator } = require(${JSON.stringify(resolve('dist/cjs/core.js'))});
      createGenerator({ storeUrl: process.env.URL }).then((ids) => {
        console.log(ids.status().lease.state);
        ${kind === 'mongodb' ? 'return ids.close();' : ''}
      });`;
    const env = { URL: servers[kind].url };
    const options = { cwd: join(projects, driver), env, timeout: 60_000 };
    const { stdout } = await promisify(execFile)(process.execPath, ['--eval', script], options);
    expect(stdout).toBe('held\n');
  });
});

// These wait for time limits or for servers, so the drivers go through them side by side.
describe('an address, with each driver', () => {
  const withEach = (test: (driver: string, kind: string) => Promise<unknown>) =>
    Promise.all(DRIVERS.map(([driver, kind]) => test(driver, kind)));

  it('says that nothing listens', () =>
    withEach(async (driver, kind) => {
      const { url, port } = servers[kind];
      const { store } = open(driver, url.replace(`:${port}`, `:${await freePort()}`));
      await expect(store.read('scope')).rejects.toThrow(/ECONNREFUSED 127.0.0.1/);
    }));

  it('leaves a connection that hangs in silence for a new one, and closes one that hangs', () =>
    withEach(async (driver, kind) => {
      const proxy = later(await startHangingProxy(servers[kind]), (it) => it.stop());
      const opened = open(driver, proxy.url);
      await opened.store.read('scope');
      proxy.strand();
      await expect(opened.store.read('scope')).rejects.toThrow(/no answer/);
      expect((await opened.store.read('scope')).values).toEqual({});

      proxy.hang();
      const waiting = failureOf(opened.store.read('scope'));
      await opened.close();
      expect((await waiting).message).toMatch(/has been closed/);
    }));

  it('leaves no listener behind for each call that waited on a silent connection', async () => {
    const listened = later(jest.spyOn(EventEmitter.prototype, 'once'), (spy) => spy.mockRestore());
    const proxy = later(await startHangingProxy(servers['postgres']), (it) => it.stop());
    const { store } = open('pg', proxy.url);
    await store.read('scope');
    proxy.strand();
    await Promise.allSettled(Array.from({ length: 30 }, () => store.read('scope')));
    expect(listened.mock.calls.filter(([event]) => event === 'end').length).toBeLessThan(10);
  });

  it('lets the process end soon after close(), though MongoDB is silent', () =>
    Promise.all(
      ['', 'await new Promise((done) => setTimeout(done, 1500));'].map(async (pause) => {
        const proxy = later(await startHangingProxy(servers['mongodb']), (it) => it.stop());
        const script = `
          const { createGenerator } = require(${JSON.stringify(resolve('dist/cjs/core.js'))});
          const lease = { namespace: 'silent', durationMs: 6000 };
          createGenerator({ storeUrl: process.env.URL, lease, onEvent() {} }).then((ids) => {
            console.log('started');
            process.stdin.resume().on('end', async () => {
              ${pause}
              await ids.close();
              setTimeout(() => process.exit(1), 8000).unref();
            });
          });`;
        const options = { env: { URL: `${proxy.url}?directConnection=true` } };
        const running = promisify(execFile)(process.execPath, ['--eval', script], options);
        await once(running.child.stdout, 'data');
        proxy.hang();
        running.child.stdin.end();
        await expect(running).resolves.toMatchObject({ stderr: '' });
      }),
    ));

  it('follows a failover that leaves its connection on a read-only server', async () => {
    for (const [driver, kind] of DRIVERS.filter(([, kind]) => kind !== 'mongodb')) {
      const { start, addUser, demote } = KINDS[kind as 'redis'];
      const old = later(await start(), (it) => it.stop());
      await addUser(old.url);
      const proxy = later(await startHangingProxy(old), (it) => it.stop());
      const { store } = open(driver, loggedIn(proxy.url));
      let key = 0;
      const write = () => store.compareAndSet(`failover ${driver}`, `${key++}`, null, 'value');
      await write();

      proxy.sendNewTo(servers[kind]);
      await demote(old.url);
      const error = await until('a write fails', () => write().then(() => false, String));
      expect(error).toMatch(/read.?only/i);
      expect(await write()).toBe(true);
    }
  });

  it('outlives a crash of its server, while idle, without a failed call', async () => {
    const stores = DRIVERS.map(([driver, kind]) => open(driver, servers[kind].url).store);
    for (const [i, store] of stores.entries())
      await store.compareAndSet('crash', `${i}`, null, 'kept');
    await Promise.all(Object.keys(servers).map((kind) => servers[kind].restart()));
    for (const [i, store] of stores.entries()) {
      expect((await store.read('crash', `${i}`)).values).toEqual({ [i]: 'kept' });
    }
  });
});

describe('an address', () => {
  it('takes one connection, however many calls it makes', async () => {
    const { url } = servers['postgres'];
    const { store } = open('pg', `${url}?application_name=counted`);
    await Promise.all(Array.from({ length: 20 }, () => store.read('scope')));
    const sessions = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'counted'";
    expect(await onPostgres(url, sessions)).toHaveLength(1);
  });

  it('sends no more writes while one waits for a lock in the database', async () => {
    const postgres = later(new pg.Client(servers['postgres'].url), (it) => it.end());
    const mariadb = later(await mysql.createConnection(servers['mysql'].url), (it) => it.end());
    await postgres.connect();
    const rivals = [
      ['pg', 'postgres', (sql: string) => postgres.query(sql)],
      ['mysql2', 'mysql', (sql: string) => mariadb.query(sql)],
    ] as const;
    await Promise.all(
      rivals.map(async ([driver, kind, rival]) => {
        const { store } = open(driver, servers[kind].url);
        await store.compareAndSet('locked', 'key', null, 'a');
        await rival('BEGIN');
        await rival("SELECT 1 FROM snowflake_nodes WHERE scope = 'locked' FOR UPDATE");
        const write = () => store.compareAndSet('locked', 'key', 'a', 'b');
        await expect(write()).rejects.toThrow(/no answer/);
        await expect(write()).rejects.toThrow(/an earlier write .* is still waiting/);
      }),
    );
  });

  it('prints the statements that a role needs, whole, though its password is in them', async () => {
    const { url } = servers['postgres'];
    await onPostgres(url, 'CREATE ROLE guest LOGIN', 'CREATE DATABASE bare');
    const { store } = open('pg', loggedIn(url, 'snowflake', 'guest').replace(/postgres$/, 'bare'));
    const error = await failureOf(createGenerator({ store }));
    expect(error).toBeInstanceOf(SnowflakeConfigError);
    expect(error.message).toMatch(/CREATE TABLE IF NOT EXISTS \S*snowflake_nodes/);
  });

  it('says what a MongoDB user needs', async () => {
    const guarded = later(await startMongodb(['--auth']), (it) => it.stop());
    const starting = createGenerator({ store: open('mongodb', guarded.url).store });
    await expect(starting).rejects.toThrow(
      /may not use its collection .*not authorized.*readWrite/s,
    );
  });

  it.each(['ioredis', 'redis'])('does not fall back on database 0 with %s', async (driver) => {
    const { store } = open(driver, `${servers['redis'].url}/99`);
    await expect(store.compareAndSet('lost', driver, null, 'a')).rejects.toThrow(/out of range/);
    expect(await onRedis(servers['redis'].url, 'EXISTS', 'snowflake:lost')).toBe(0);
  });

  it('takes the server from a parameter', async () => {
    const [{ path }] = (await onMysql(servers['mysql'].url, 'SELECT @@socket AS path')) as {
      path: string;
    }[];
    const { port } = servers['postgres'];
    for (const { store } of [
      open('pg', `postgres://postgres@/postgres?host=127.0.0.1&port=${port}`),
      open('mysql2', `mariadb://root@/app?socket=${path}`),
    ]) {
      expect((await store.read('scope')).values).toEqual({});
    }
  });
});
